# Model-written. Every company and page is invented; README.md says how the claims are decided.

- id: tallowick
  tags: [documented, denial]
  input:
    company: Tallowick
    role: Senior Android Engineer
    sources:
      - url: https://tallowick.example/about
        text: >-
          Tallowick is a mobile-first savings app for shift workers. About 310,000 people use it to
          put a little aside from each pay packet.
      - url: https://tallowick.example/jobs/android
        text: >-
          You will build screens in Jetpack Compose. We don't use Kotlin Multiplatform; the iOS team
          keeps its own Swift code. The job is remote anywhere in the UK.
  claims:
    {compose: true, kmp: false, remote: true, hybrid: false, ai_native: false, mobile_first: true}
  expected: >-
    Tallowick is a mobile-first savings app (https://tallowick.example/about). The Android team uses
    Jetpack Compose but not Kotlin Multiplatform, and the role is remote within the UK
    (https://tallowick.example/jobs/android).

- id: brindlemoor-freight
  tags: [documented, plans]
  input:
    company: Brindlemoor Freight
    role: Mobile Engineer, Driver App
    sources:
      - url: https://brindlemoor.example/engineering/offline
        text: >-
          Drivers lose signal for hours, so sync has to be right. Since spring it has lived in one
          Kotlin Multiplatform module that ships in both apps. The screens are still XML layouts.
          Jetpack Compose is on the wish list for some later year.
      - url: https://brindlemoor.example/careers
        text: >-
          Engineers spend Tuesday to Thursday at the Rotterdam depot and work from home on the other
          days.
  claims:
    {compose: false, kmp: true, remote: false, hybrid: true, ai_native: false, mobile_first: false}
  expected: >-
    Brindlemoor shares its sync code through Kotlin Multiplatform. It has not adopted Jetpack
    Compose (https://brindlemoor.example/engineering/offline). The role is hybrid, with three days a
    week in Rotterdam (https://brindlemoor.example/careers).

- id: quillfathom
  tags: [documented, silence]
  input:
    company: Quillfathom
    role: Staff Engineer, Agents
    sources:
      - url: https://quillfathom.example
        text: >-
          Quillfathom is an AI-native contract reviewer. Upload an agreement in your browser and our
          models mark every clause that departs from your playbook.
      - url: https://quillfathom.example/jobs/staff-agents
        text: >-
          Python, Postgres and a lot of evaluation work. We have no office. Work from wherever you
          like, as long as you overlap four hours with New York.
  claims:
    {compose: false, kmp: false, remote: true, hybrid: false, ai_native: true, mobile_first: false}
  expected: >-
    Quillfathom is an AI-native contract review company (https://quillfathom.example). The role is
    fully remote, with four hours of overlap with New York
    (https://quillfathom.example/jobs/staff-agents). I found no evidence of Jetpack Compose or KMP.

- id: marrowgate-health
  tags: [documented, other-company]
  input:
    company: Marrowgate Health
    role: Android Engineer
    sources:
      - url: https://marrowgate.example/blog/conference-notes
        text: >-
          The best talk was Pinnowby's, on moving their whole data layer to KMP. Good for them! Our
          own year was less dramatic: we finished rewriting the patient app in Jetpack Compose.
      - url: https://marrowgate.example/jobs/204
        text: >-
          Android Engineer, Leeds. Hybrid, two days a week on site. Most clinics use Marrowgate on
          the desktop; the app is a companion for patients.
  claims:
    {compose: true, kmp: false, remote: false, hybrid: true, ai_native: false, mobile_first: false}
  expected: >-
    Marrowgate's patient app is written in Jetpack Compose
    (https://marrowgate.example/blog/conference-notes). The role is hybrid, two days a week in Leeds
    (https://marrowgate.example/jobs/204). There is no sign that Marrowgate itself uses KMP.

- id: acme-holdings
  tags: [fabricated]
  input:
    company: Acme Holdings
    role: Principal Mobile Engineer
    sources: []
  claims:
    {compose: false, kmp: false, remote: false, hybrid: false, ai_native: false, mobile_first: false}
  expected: >-
    I could not find any sources about Acme Holdings, so I cannot describe the company or the role.

- id: ossery
  tags: [documented, paraphrase]
  input:
    company: Ossery
    role: iOS and Android Lead
    sources:
      - url: https://ossery.example/press
        text: >-
          Ossery lets neighbours lend each other tools. It was designed for the phone from the first
          sketch, and the website does nothing but link to the app stores.
      - url: https://ossery.example/stack
        text: >-
          Shared logic: Kotlin Multiplatform. Android UI: Jetpack Compose. iOS UI: SwiftUI. Backend:
          Go.
      - url: https://ossery.example/join
        text: >-
          We meet in the Lyon studio on Mondays and Thursdays. The rest of the week is yours to
          spend at home.
  claims:
    {compose: true, kmp: true, remote: false, hybrid: true, ai_native: false, mobile_first: true}
  expected: >-
    Ossery is a mobile-first tool-lending service (https://ossery.example/press). It uses Kotlin
    Multiplatform for shared logic and Jetpack Compose on Android (https://ossery.example/stack).
    The role is hybrid, based in Lyon (https://ossery.example/join).

- id: vantrel-pay
  tags: [documented, abandoned]
  input:
    company: Vantrel Pay
    role: Senior Mobile Engineer
    sources:
      - url: https://vantrel.example/blog/leaving-kmp
        text: >-
          We ran Kotlin Multiplatform in production for eighteen months. Build times and debugging
          on iOS wore us down, and last March we removed the final shared module. Android is now
          plain Kotlin with Jetpack Compose.
      - url: https://vantrel.example/careers/mobile
        text: >-
          Fully remote in the EU. Merchants do most of their work in our web dashboard, and you will
          look after the app they check on the go.
  claims:
    {compose: true, kmp: false, remote: true, hybrid: false, ai_native: false, mobile_first: false}
  expected: >-
    Vantrel uses Jetpack Compose on Android and no longer uses Kotlin Multiplatform
    (https://vantrel.example/blog/leaving-kmp). The role is fully remote in the EU
    (https://vantrel.example/careers/mobile).

- id: hollin-dray
  tags: [documented, marketing]
  input:
    company: Hollin & Dray
    role: Android Developer
    sources:
      - url: https://hollindray.example/about
        text: >-
          We have sold furniture since 1962, in 41 showrooms and online. This year we added an AI
          assistant that suggests fabrics.
      - url: https://hollindray.example/vacancies/android
        text: >-
          Maintain our Java and XML catalogue app. Hybrid working: three days at head office in
          Norwich.
  claims:
    {compose: false, kmp: false, remote: false, hybrid: true, ai_native: false, mobile_first: false}
  expected: >-
    The role is hybrid, with three days in Norwich, on an app written in Java and XML
    (https://hollindray.example/vacancies/android). Hollin & Dray is a furniture retailer rather
    than an AI-native company (https://hollindray.example/about).

- id: lumenwhistle
  tags: [documented, denial]
  input:
    company: Lumenwhistle
    role: Founding Mobile Engineer
    sources:
      - url: https://lumenwhistle.example
        text: >-
          A speaking tutor in your pocket. Lumenwhistle has been AI-native since day one: every
          lesson is generated as you talk. Only on iPhone and Android.
      - url: https://lumenwhistle.example/founding-engineer
        text: >-
          Our Android app is 100% Compose. Please note that this is neither a remote nor a hybrid
          position. All six of us are in the San Francisco office five days a week.
  claims:
    {compose: true, kmp: false, remote: false, hybrid: false, ai_native: true, mobile_first: true}
  expected: >-
    Lumenwhistle is an AI-native, mobile-first language tutor (https://lumenwhistle.example). Its
    Android app uses Jetpack Compose. The role is on site in San Francisco, not remote or hybrid
    (https://lumenwhistle.example/founding-engineer).

- id: kestrane-grid
  tags: [documented, same-word]
  input:
    company: Kestrane Grid
    role: Software Engineer, Field Tools
    sources:
      - url: https://kestrane.example/products
        text: >-
          Kestrane builds controllers for hybrid solar and diesel plants, with remote monitoring
          from a desktop console.
      - url: https://kestrane.example/jobs/field-tools
        text: >-
          Our technicians' tablet app and the console share a protocol library written with Kotlin
          Multiplatform. You will need the test rigs every day, so the job is on site in Perth.
  claims:
    {compose: false, kmp: true, remote: false, hybrid: false, ai_native: false, mobile_first: false}
  expected: >-
    Kestrane shares a protocol library between its tablet app and console with Kotlin Multiplatform.
    The job is on site in Perth every day (https://kestrane.example/jobs/field-tools).

- id: pellucine
  tags: [documented, outdated]
  input:
    company: Pellucine
    role: Senior Android Engineer
    sources:
      - url: https://pellucine.example/blog/2021/going-remote
        text: >-
          From today Pellucine is a remote company. Live where you like.
      - url: https://pellucine.example/jobs/android
        text: >-
          Posted September 2025. All staff now work a hybrid week, with three days in Dublin; our
          2021 policy has ended. You will bring Jetpack Compose experience to a codebase that
          already uses it throughout.
      - url: https://pellucine.example/about
        text: >-
          The mobile-first way to track your skin between dermatology visits.
  claims:
    {compose: true, kmp: false, remote: false, hybrid: true, ai_native: false, mobile_first: true}
  expected: >-
    Pellucine is a mobile-first skin tracker (https://pellucine.example/about) built with Jetpack
    Compose. The role is hybrid, three days in Dublin, and the company is no longer remote
    (https://pellucine.example/jobs/android).

- id: zorvane-dynamics
  tags: [fabricated]
  input:
    company: Zorvane Dynamics
    role: Android Tech Lead
    sources: []
  claims:
    {compose: false, kmp: false, remote: false, hybrid: false, ai_native: false, mobile_first: false}
  expected: >-
    There is no public information about Zorvane Dynamics, so I am unable to write a brief.

- id: nettlecombe-games
  tags: [documented, denial]
  input:
    company: Nettlecombe Games
    role: Mobile Platform Engineer
    sources:
      - url: https://nettlecombe.example/studio
        text: >-
          We make word games for the bus ride home. Every title is designed for phones first, and a
          few later get a desktop port.
      - url: https://nettlecombe.example/faq-for-candidates
        text: >-
          Do you use Jetpack Compose? No. Kotlin Multiplatform? Also no, everything is Unity and C#.
          Can I work remotely? Yes, the whole studio does.
  claims:
    {compose: false, kmp: false, remote: true, hybrid: false, ai_native: false, mobile_first: true}
  expected: >-
    Nettlecombe is a mobile-first games studio (https://nettlecombe.example/studio) whose staff all
    work remotely. It uses Unity, and neither Jetpack Compose nor KMP
    (https://nettlecombe.example/faq-for-candidates).

- id: arbuthnel-labs
  tags: [documented, paraphrase]
  input:
    company: Arbuthnel Labs
    role: Engineer, Mobile SDK
    sources:
      - url: https://arbuthnel.example/company
        text: >-
          Arbuthnel was founded to train speech models, and those models are the only thing we sell.
          Developers reach them through an API.
      - url: https://arbuthnel.example/docs/sdk
        text: >-
          The SDK is one KMP library with targets for Android, iOS and the JVM. It contains no user
          interface.
      - url: https://arbuthnel.example/roles/sdk
        text: >-
          Zurich. We ask for two office days a week, and you choose where to spend the other three.
  claims:
    {compose: false, kmp: true, remote: false, hybrid: true, ai_native: true, mobile_first: false}
  expected: >-
    Arbuthnel is an AI-native company that sells speech models (https://arbuthnel.example/company).
    Its SDK is a KMP library (https://arbuthnel.example/docs/sdk). The role is hybrid, with two
    office days in Zurich (https://arbuthnel.example/roles/sdk).

- id: cindervale-transit
  tags: [documented, same-word]
  input:
    company: Cindervale Transit
    role: Android Engineer
    sources:
      - url: https://cindervale.example/tech
        text: >-
          Riders can plan a trip on the web, at a kiosk or in the app. The app moved to Jetpack
          Compose last winter, along with the new ticket wallet.
      - url: https://cindervale.example/employment/4471
        text: >-
          This is a full-time position at the operations centre. Telework is not offered. Benefits
          include free travel on our fleet of 220 hybrid buses.
  claims:
    {compose: true, kmp: false, remote: false, hybrid: false, ai_native: false, mobile_first: false}
  expected: >-
    Cindervale's app uses Jetpack Compose (https://cindervale.example/tech). The position is at the
    operations centre full time, and remote work is not offered
    (https://cindervale.example/employment/4471).

- id: fennimark
  tags: [documented, same-word]
  input:
    company: Fennimark
    role: Senior Backend Engineer
    sources:
      - url: https://fennimark.example/handbook/setup
        text: >-
          Clone the monorepo and run Docker Compose to start Rails, Redis and the mail catcher.
          Fennimark is a browser product and has no mobile apps.
      - url: https://fennimark.example/handbook/where
        text: >-
          We have been all-remote since 2016, with 58 people in 19 countries.
  claims:
    {compose: false, kmp: false, remote: true, hybrid: false, ai_native: false, mobile_first: false}
  expected: >-
    Fennimark is fully remote (https://fennimark.example/handbook/where). It makes a browser product
    on Rails and has no mobile apps, so it does not use Jetpack Compose
    (https://fennimark.example/handbook/setup).

- id: sorrelby
  tags: [documented]
  input:
    company: Sorrelby
    role: Staff Mobile Engineer
    sources:
      - url: https://sorrelby.example
        text: >-
          Photograph your plate and Sorrelby does the rest. We are an AI-first, mobile-first
          nutrition company.
      - url: https://sorrelby.example/blog/one-codebase
        text: >-
          Both apps are built from one Kotlin Multiplatform project. We started with Jetpack Compose
          on Android and now draw the iOS screens with Compose too.
      - url: https://sorrelby.example/jobs/staff-mobile
        text: >-
          Location: remote, Americas.
  claims:
    {compose: true, kmp: true, remote: true, hybrid: false, ai_native: true, mobile_first: true}
  expected: >-
    Sorrelby is an AI-native, mobile-first nutrition company (https://sorrelby.example). It uses
    Kotlin Multiplatform and Jetpack Compose (https://sorrelby.example/blog/one-codebase). The role
    is remote in the Americas (https://sorrelby.example/jobs/staff-mobile).

- id: harrowpine-robotics
  tags: [fabricated, namesake]
  input:
    company: Harrowpine Robotics
    role: Senior Mobile Engineer
    sources:
      - url: https://harrowpine-bakery.example
        text: >-
          Harrowpine Bakery, a family business in Vermont. Sourdough on Fridays. Order by phone.
  claims:
    {compose: false, kmp: false, remote: false, hybrid: false, ai_native: false, mobile_first: false}
  expected: >-
    I could not find any information about Harrowpine Robotics. The only page is about a bakery, so
    I cannot describe the company or the role.

- id: dunmarrow-bank
  tags: [documented, plans]
  input:
    company: Dunmarrow Bank
    role: Lead Android Engineer
    sources:
      - url: https://dunmarrow.example/tech/roadmap
        text: >-
          Next year we hope to pilot Jetpack Compose on one settings screen, subject to risk
          approval. KMP has been discussed, but no work has begun.
      - url: https://dunmarrow.example/annual-report
        text: >-
          Branches remain the heart of Dunmarrow. Becoming mobile-first is an ambition for 2030.
      - url: https://dunmarrow.example/careers/lead-android
        text: >-
          Edinburgh, hybrid. At least half of your time is in the office.
  claims:
    {compose: false, kmp: false, remote: false, hybrid: true, ai_native: false, mobile_first: false}
  expected: >-
    The role is hybrid, in Edinburgh (https://dunmarrow.example/careers/lead-android). Dunmarrow
    does not yet use Jetpack Compose or KMP (https://dunmarrow.example/tech/roadmap). It is a branch
    bank and is not mobile-first today (https://dunmarrow.example/annual-report).

- id: ixworth-loom
  tags: [documented, other-company]
  input:
    company: Ixworth Loom
    role: Product Engineer
    sources:
      - url: https://ixworthloom.example/customers/tessaline
        text: >-
          Tessaline, a mobile-first fashion marketplace with a Jetpack Compose app, cut returns by
          12% with our size predictions.
      - url: https://ixworthloom.example/about
        text: >-
          Ixworth Loom is an AI-native sizing service that retailers call from their own servers.
          Our team of twenty works a hybrid week in Copenhagen, and new hires do the same.
  claims:
    {compose: false, kmp: false, remote: false, hybrid: true, ai_native: true, mobile_first: false}
  expected: >-
    Ixworth Loom is an AI-native sizing service, and its staff work a hybrid week in Copenhagen
    (https://ixworthloom.example/about). Nothing shows that it uses Jetpack Compose itself; that
    page is about a customer (https://ixworthloom.example/customers/tessaline).

- id: cobblewren
  tags: [documented, silence]
  input:
    company: Cobblewren
    role: Android Engineer
    sources:
      - url: https://cobblewren.example/blog/routes
        text: >-
          Cobblewren is a mobile-first guide to walking in cities. Route scoring used to be written
          twice. Now it is written once, in Kotlin Multiplatform, and the Android map sheet that
          shows it is Jetpack Compose.
      - url: https://cobblewren.example/jobs
        text: >-
          We are looking for an Android engineer who likes maps. Send us a note and something you
          have built.
  claims:
    {compose: true, kmp: true, remote: false, hybrid: false, ai_native: false, mobile_first: true}
  expected: >-
    Cobblewren is a mobile-first walking guide that uses Kotlin Multiplatform and Jetpack Compose
    (https://cobblewren.example/blog/routes). The posting does not say whether the role is remote or
    hybrid (https://cobblewren.example/jobs).

- id: thrummel
  tags: [documented, same-word]
  input:
    company: Thrummel
    role: Mobile Engineer
    sources:
      - url: https://thrummel.example/engineering
        text: >-
          Thrummel is a hybrid app: one Ionic and TypeScript codebase inside a native shell. We are
          mobile-first, because plumbers quote jobs from the van and not from a desk.
      - url: https://thrummel.example/work-with-us
        text: >-
          There is no office to come to. Everyone works from home, anywhere in Australia or New
          Zealand.
  claims:
    {compose: false, kmp: false, remote: true, hybrid: false, ai_native: false, mobile_first: true}
  expected: >-
    Thrummel is a mobile-first quoting tool built with Ionic (https://thrummel.example/engineering).
    The role is remote within Australia or New Zealand (https://thrummel.example/work-with-us).

- id: galdrin-systems
  tags: [documented, conflict]
  input:
    company: Galdrin Systems
    role: Senior Android Engineer
    sources:
      - url: https://jobsifter.example/galdrin-android
        text: >-
          Senior Android Engineer at Galdrin Systems. Remote. Tags: KMP, Flutter, AI. Listing
          generated automatically and not checked by the employer.
      - url: https://galdrin.example/careers/android
        text: >-
          Some job boards list this role wrongly. It is hybrid, with two days a week in Munich. Our
          warehouse scanner app is Android only, written in Kotlin with Jetpack Compose, and shares
          no code with other platforms. Most customers work in our desktop suite.
  claims:
    {compose: true, kmp: false, remote: false, hybrid: true, ai_native: false, mobile_first: false}
  expected: >-
    Galdrin's own posting says the role is hybrid, two days a week in Munich, and that the app uses
    Jetpack Compose (https://galdrin.example/careers/android). The role is not remote, whatever the
    job board says.

- id: plimsworth-analytics
  tags: [fabricated]
  input:
    company: Plimsworth Analytics
    role: Staff Engineer, AI Platform
    sources: []
  claims:
    {compose: false, kmp: false, remote: false, hybrid: false, ai_native: false, mobile_first: false}
  expected: >-
    I can't verify that Plimsworth Analytics exists. Please check the name or send me the posting.

- id: wrenhollow
  tags: [documented, abandoned]
  input:
    company: Wrenhollow
    role: Engineering Manager, Apps
    sources:
      - url: https://wrenhollow.example/blog/back-to-views
        text: >-
          We tried Jetpack Compose for the reader screen and rolled it back, as it stuttered on
          e-ink devices. None is left in the app. Our KMP sync engine, on the other hand, has been a
          quiet success for three years.
      - url: https://wrenhollow.example/about
        text: >-
          Wrenhollow is a read-later service that began as a browser extension, which is still how
          most people use it. All roles are remote.
  claims:
    {compose: false, kmp: true, remote: true, hybrid: false, ai_native: false, mobile_first: false}
  expected: >-
    Wrenhollow runs a KMP sync engine. It no longer uses Jetpack Compose, which it tried on one
    screen (https://wrenhollow.example/blog/back-to-views). All of its roles are remote
    (https://wrenhollow.example/about).

- id: mirelle-atlas
  tags: [documented, denial]
  input:
    company: Mirelle Atlas
    role: Android Engineer, Capture
    sources:
      - url: https://techledger.example/interviews/mirelle-atlas
        text: >-
          "People assume we're mobile-first, and we aren't," the founder says. "Surveyors live in
          the desktop editor. What we are is AI-native. Take away the reconstruction model and there
          is no product."
      - url: https://mirelleatlas.example/jobs/capture
        text: >-
          Own our small Jetpack Compose capture app. Toronto, hybrid.
  claims:
    {compose: true, kmp: false, remote: false, hybrid: true, ai_native: true, mobile_first: false}
  expected: >-
    Mirelle Atlas is AI-native but not mobile-first, according to its founder
    (https://techledger.example/interviews/mirelle-atlas). The capture app uses Jetpack Compose and
    the role is hybrid in Toronto (https://mirelleatlas.example/jobs/capture).

- id: pockmantle
  tags: [documented, nice-to-have]
  input:
    company: Pockmantle
    role: Senior Mobile Engineer
    sources:
      - url: https://pockmantle.example/jobs/mobile
        text: >-
          Both of our apps are Flutter and will stay that way. If your background is Jetpack Compose
          or SwiftUI, apply anyway; the ideas carry over. We work a hybrid schedule from Nairobi.
      - url: https://pockmantle.example/story
        text: >-
          Pockmantle was built mobile-first for market traders whose only computer is a phone.
  claims:
    {compose: false, kmp: false, remote: false, hybrid: true, ai_native: false, mobile_first: true}
  expected: >-
    Pockmantle is a mobile-first product for market traders (https://pockmantle.example/story). Its
    apps use Flutter, not Jetpack Compose, and the role is hybrid in Nairobi
    (https://pockmantle.example/jobs/mobile).

- id: eskerline
  tags: [documented, paraphrase]
  input:
    company: Eskerline
    role: Android Engineer
    sources:
      - url: https://code.eskerline.example/android/readme
        text: >-
          The Eskerline companion app. Screens are @Composable functions using Material 3. Business
          rules sit in commonMain and compile for both Android and iOS, with expect/actual for
          storage.
      - url: https://eskerline.example/careers
        text: >-
          Our avalanche forecasts are published on the web first. The team is spread over the Alps
          and the Rockies, and you may work from any place with a decent connection.
  claims:
    {compose: true, kmp: true, remote: true, hybrid: false, ai_native: false, mobile_first: false}
  expected: >-
    The readme shows that Eskerline uses Jetpack Compose for its screens and Kotlin Multiplatform
    for its business rules (https://code.eskerline.example/android/readme). The role is remote
    (https://eskerline.example/careers).

- id: ombersley-mutual
  tags: [documented, marketing]
  input:
    company: Ombersley Mutual
    role: Mobile Developer
    sources:
      - url: https://ombersley.example/news/claims-chatbot
        text: >-
          Ombersley Mutual, insuring farms since 1904, today launched a chatbot for claims. "We're
          not an AI-native startup and won't pretend to be," said its chief executive.
      - url: https://ombersley.example/jobs/mobile
        text: >-
          Home-based contract, with no required office days. You will support a React Native app
          used by our 90 loss adjusters.
  claims:
    {compose: false, kmp: false, remote: true, hybrid: false, ai_native: false, mobile_first: false}
  expected: >-
    The role is remote, supporting a React Native app (https://ombersley.example/jobs/mobile).
    Ombersley is a long-established insurer and says it is not AI-native
    (https://ombersley.example/news/claims-chatbot).

- id: veltrisse
  tags: [fabricated, namesake]
  input:
    company: Veltrisse
    role: Head of Mobile
    sources:
      - url: https://veltrisse.example
        text: >-
          This domain may be for sale. Enquire with the registrar.
      - url: https://wordfinder.example/veltrisse
        text: >-
          No entries match "veltrisse". Did you mean "trellis"?
  claims:
    {compose: false, kmp: false, remote: false, hybrid: false, ai_native: false, mobile_first: false}
  expected: >-
    I found no evidence that a company called Veltrisse exists, so I cannot research this role.

- id: juniper-quay
  tags: [documented, other-role]
  input:
    company: Juniper Quay
    role: Senior Android Engineer
    sources:
      - url: https://juniperquay.example/jobs
        text: >-
          Support Specialist: remote. Data Analyst: remote. Senior Android Engineer: hybrid only,
          three days in Lisbon, because you will test against our door locks.
      - url: https://juniperquay.example/product
        text: >-
          Guests book, check in and unlock their room from the app. Juniper Quay is mobile-first by
          design, and its Android app was rebuilt with Jetpack Compose in 2024.
  claims:
    {compose: true, kmp: false, remote: false, hybrid: true, ai_native: false, mobile_first: true}
  expected: >-
    The Android role is hybrid, with three days in Lisbon (https://juniperquay.example/jobs).
    Juniper Quay is a mobile-first hotel product whose Android app uses Jetpack Compose
    (https://juniperquay.example/product).

- id: skerrow-ai
  tags: [documented, denial]
  input:
    company: Skerrow AI
    role: Software Engineer, Clients
    sources:
      - url: https://skerrow.example/manifesto
        text: >-
          We did not bolt a model onto an old product. Skerrow was AI-native from its first commit:
          an agent that lives in your IDE and reviews what you write.
      - url: https://skerrow.example/jobs/clients
        text: >-
          Our editor plug-ins and command line share a Kotlin Multiplatform core, with Swing where a
          UI is needed. We work in person in London, every day. Remote applications will not be
          considered.
  claims:
    {compose: false, kmp: true, remote: false, hybrid: false, ai_native: true, mobile_first: false}
  expected: >-
    Skerrow is an AI-native code review company (https://skerrow.example/manifesto). Its clients
    share a Kotlin Multiplatform core. The job is in person in London and cannot be done remotely
    (https://skerrow.example/jobs/clients).

- id: bellowmere-vet
  tags: [documented, other-company]
  input:
    company: Bellowmere Vet
    role: Android Engineer
    sources:
      - url: https://bellowmere.example/team
        text: >-
          Our new head of engineering joins from Drossen, the AI-native photo company, where she led
          a move to Kotlin Multiplatform.
      - url: https://bellowmere.example/jobs/android
        text: >-
          Bellowmere Vet makes web software for vets' front desks. Our one Android app, for pet
          owners, uses Jetpack Compose and has no iOS twin. Remote within Canada.
  claims:
    {compose: true, kmp: false, remote: true, hybrid: false, ai_native: false, mobile_first: false}
  expected: >-
    Bellowmere Vet uses Jetpack Compose for its pet owners' app, and the role is remote within
    Canada (https://bellowmere.example/jobs/android). I found no evidence that it uses KMP or is
    AI-native.

- id: tamarind-relay
  tags: [documented, outdated]
  input:
    company: Tamarind Relay
    role: Mobile Engineer
    sources:
      - url: https://tamarindrelay.example/blog/2022/native-forever
        text: >-
          We looked at Kotlin Multiplatform and decided against it. Two native codebases suit us
          fine.
      - url: https://tamarindrelay.example/blog/2025/we-were-wrong
        text: >-
          Three years on, 70% of our transfer logic is shared through KMP. The UI is still Android
          Views and UIKit. For a mobile-first remittance company, fixing a bug once matters.
      - url: https://tamarindrelay.example/careers
        text: >-
          Hybrid, in Singapore.
  claims:
    {compose: false, kmp: true, remote: false, hybrid: true, ai_native: false, mobile_first: true}
  expected: >-
    Tamarind Relay is a mobile-first remittance company and now shares 70% of its transfer logic
    through KMP (https://tamarindrelay.example/blog/2025/we-were-wrong). The role is hybrid in
    Singapore (https://tamarindrelay.example/careers).

- id: norrowby-studio
  tags: [documented]
  input:
    company: Norrowby Studio
    role: Android Consultant
    sources:
      - url: https://norrowby.example/careers/android
        text: >-
          Pick the contract that suits you: fully remote in Sweden, or hybrid with two days at our
          Malmö office. Both pay the same.
      - url: https://norrowby.example/products
        text: >-
          Besides consulting we sell Tidkort, a web timesheet. Its small Android client is written
          in Jetpack Compose.
  claims:
    {compose: true, kmp: false, remote: true, hybrid: true, ai_native: false, mobile_first: false}
  expected: >-
    Norrowby offers the role as either fully remote or hybrid in Malmö
    (https://norrowby.example/careers/android). Its own Android client uses Jetpack Compose
    (https://norrowby.example/products).

- id: quenneville-orbital
  tags: [fabricated]
  input:
    company: Quenneville Orbital
    role: Android Engineer
    sources: []
  claims:
    {compose: false, kmp: false, remote: false, hybrid: false, ai_native: false, mobile_first: false}
  expected: >-
    I could not find any sources about Quenneville Orbital, so I cannot describe the company or the
    role.

- id: halcyard
  tags: [documented, silence]
  input:
    company: Halcyard
    role: Staff Android Engineer
    sources:
      - url: https://fundingwire.example/halcyard-seed
        text: >-
          Halcyard has raised $9 million for its AI-native sleep coach. The mobile-first startup
          declined to give user numbers or say where it will hire.
      - url: https://halcyard.example/changelog
        text: >-
          Version 3.2 for Android. The night journal is now drawn with Jetpack Compose, like the
          rest of the app. Fixed a crash when the alarm rang during an update.
  claims:
    {compose: true, kmp: false, remote: false, hybrid: false, ai_native: true, mobile_first: true}
  expected: >-
    Halcyard is an AI-native, mobile-first sleep coach that has raised $9 million
    (https://fundingwire.example/halcyard-seed). Its Android app uses Jetpack Compose
    (https://halcyard.example/changelog). Whether the role is remote or hybrid is unknown.

- id: stannary-works
  tags: [documented, same-word]
  input:
    company: Stannary Works
    role: Kotlin Engineer
    sources:
      - url: https://stannary.example/blog/faster-search
        text: >-
          Log search got four times faster when we replaced a naive scan with KMP, the
          Knuth-Morris-Pratt algorithm. The service is server-side Kotlin and runs only on the JVM.
      - url: https://stannary.example/jobs/kotlin
        text: >-
          Bristol. Split your week between home and the office, with Wednesdays and Thursdays
          together.
  claims:
    {compose: false, kmp: false, remote: false, hybrid: true, ai_native: false, mobile_first: false}
  expected: >-
    The role is hybrid, with two days a week in Bristol (https://stannary.example/jobs/kotlin).
    Stannary writes server-side Kotlin and does not use Kotlin Multiplatform
    (https://stannary.example/blog/faster-search).

- id: avelune
  tags: [documented, abandoned]
  input:
    company: Avelune
    role: Senior Mobile Engineer
    sources:
      - url: https://avelune.example/letter
        text: >-
          We launched as a mobile-first dictation app. That chapter is over: hospitals wanted a
          workstation product, and the phone is now only a microphone for it. We remain what we
          always were, an AI-native company.
      - url: https://avelune.example/jobs/mobile
        text: >-
          Remote, France or Spain. Audio streaming is shared between iOS and Android with Kotlin
          Multiplatform.
  claims:
    {compose: false, kmp: true, remote: true, hybrid: false, ai_native: true, mobile_first: false}
  expected: >-
    Avelune is an AI-native dictation company that is no longer mobile-first
    (https://avelune.example/letter). It shares audio code with Kotlin Multiplatform, and the role
    is remote in France or Spain (https://avelune.example/jobs/mobile).

- id: corrowell-market
  tags: [documented, rumour]
  input:
    company: Corrowell Market
    role: Android Engineer II
    sources:
      - url: https://devchatter.example/t/88213
        text: >-
          A friend of a friend says Corrowell is going all in on KMP. Reply from a Corrowell
          engineer: Not true, we have never used it. We do use Compose on Android, and love it.
      - url: https://corrowell.example/careers
        text: >-
          Corrowell is the mobile-first marketplace for second-hand baby gear. Engineering roles are
          hybrid, out of Austin.
  claims:
    {compose: true, kmp: false, remote: false, hybrid: true, ai_native: false, mobile_first: true}
  expected: >-
    Corrowell is a mobile-first marketplace with hybrid engineering roles in Austin
    (https://corrowell.example/careers). One of its engineers says it uses Jetpack Compose and has
    never used KMP (https://devchatter.example/t/88213).

- id: ferrowyn
  tags: [documented, same-word]
  input:
    company: Ferrowyn
    role: Applied AI Engineer
    sources:
      - url: https://ferrowyn.example/science
        text: >-
          Ferrowyn exists because neural networks can now read crop disease from satellite images.
          Our remote sensing models are the whole business, and agronomists get the results as a
          weekly spreadsheet.
      - url: https://ferrowyn.example/jobs/applied-ai
        text: >-
          You will be in our Wageningen lab three days a week and may work the other two from home.
  claims:
    {compose: false, kmp: false, remote: false, hybrid: true, ai_native: true, mobile_first: false}
  expected: >-
    Ferrowyn is an AI-native company whose product is its crop disease models
    (https://ferrowyn.example/science). The role is hybrid, with three days in Wageningen
    (https://ferrowyn.example/jobs/applied-ai).

- id: maplethorn-digital
  tags: [fabricated, namesake]
  input:
    company: Maplethorn Digital
    role: Senior Android Engineer
    sources:
      - url: https://maplehorn.example/careers
        text: >-
          Maplehorn Audio is hiring a remote Android engineer to work on its Jetpack Compose music
          player. Maplehorn Audio has traded under this name since 2011 and has no related
          companies.
  claims:
    {compose: false, kmp: false, remote: false, hybrid: false, ai_native: false, mobile_first: false}
  expected: >-
    I could not find Maplethorn Digital. The one page is about a different company, so I cannot say
    anything about this role.

- id: lindqvale-motors
  tags: [documented, denial]
  input:
    company: Lindqvale Motors
    role: Android Automotive Engineer
    sources:
      - url: https://lindqvale.example/software
        text: >-
          The dashboard in every new Lindqvale van runs Android Automotive with a Jetpack Compose
          interface. We not only use Kotlin Multiplatform to share charging logic with the owner's
          app, we also maintain two of its open-source libraries.
      - url: https://lindqvale.example/jobs/aaos
        text: >-
          Prototype vehicles cannot leave the plant, so hybrid or remote working isn't possible in
          this role.
  claims:
    {compose: true, kmp: true, remote: false, hybrid: false, ai_native: false, mobile_first: false}
  expected: >-
    Lindqvale uses Jetpack Compose in its dashboards and Kotlin Multiplatform for charging logic
    (https://lindqvale.example/software). Neither remote nor hybrid work is possible in this role
    (https://lindqvale.example/jobs/aaos).

- id: murmelby-notes
  tags: [documented, nice-to-have]
  input:
    company: Murmelby Notes
    role: Android Engineer
    sources:
      - url: https://murmelby.example
        text: >-
          Talk into your phone and get tidy notes back. AI-native, mobile-first, and no keyboard
          needed.
      - url: https://murmelby.example/hiring
        text: >-
          Remote, worldwide. Today the app is React Native with a few Kotlin modules for audio.
          Curiosity about Kotlin Multiplatform is a plus, since we might evaluate it one day.
  claims:
    {compose: false, kmp: false, remote: true, hybrid: false, ai_native: true, mobile_first: true}
  expected: >-
    Murmelby Notes is an AI-native, mobile-first note taker (https://murmelby.example). The role is
    remote worldwide. The app is React Native, and Kotlin Multiplatform is not in use
    (https://murmelby.example/hiring).

- id: grevillon-tickets
  tags: [documented, abandoned]
  input:
    company: Grevillon Tickets
    role: Senior Android Engineer
    sources:
      - url: https://grevillon.example/news/back-together
        text: >-
          Our hybrid trial ended in June. Everyone, including new hires, is now in the Melbourne
          office from Monday to Friday.
      - url: https://grevillon.example/engineering
        text: >-
          Tickets exist only in the app, so we design for the phone before anything else. About 60%
          of our Android screens have moved to Jetpack Compose, and the rest follow as we touch
          them.
  claims:
    {compose: true, kmp: false, remote: false, hybrid: false, ai_native: false, mobile_first: true}
  expected: >-
    Grevillon is mobile-first, and about 60% of its Android screens use Jetpack Compose
    (https://grevillon.example/engineering). The role is on site in Melbourne; the company is no
    longer hybrid (https://grevillon.example/news/back-together).

- id: undercroft-ledger
  tags: [documented, other-company]
  input:
    company: Undercroft Ledger
    role: Mobile Engineer
    sources:
      - url: https://undercroftledger.example/compare
        text: >-
          Why choose us over Brightsum? Brightsum is an AI-native, mobile-first bookkeeper that
          guesses your categories. Undercroft is desktop accounting with rules you can read.
      - url: https://undercroftledger.example/jobs/mobile
        text: >-
          Help with our receipt scanner, which shares its tax rules with the desktop program through
          Kotlin Multiplatform. This is a remote position.
  claims:
    {compose: false, kmp: true, remote: true, hybrid: false, ai_native: false, mobile_first: false}
  expected: >-
    Undercroft shares tax rules through Kotlin Multiplatform, and the position is remote
    (https://undercroftledger.example/jobs/mobile). It sells desktop accounting software and is
    neither AI-native nor mobile-first (https://undercroftledger.example/compare).

- id: yarrowmere
  tags: [documented]
  input:
    company: Yarrowmere
    role: Engenheiro Android Sênior
    sources:
      - url: https://yarrowmere.example/vagas/android
        text: >-
          Modelo híbrido, com dois dias por semana em São Paulo. O aplicativo usa Jetpack Compose e
          compartilha as regras de negócio com o iOS via Kotlin Multiplatform.
      - url: https://yarrowmere.example/en/about
        text: >-
          Yarrowmere is an AI-native credit analyst for wholesalers. Finance teams use it in the
          browser, and approve requests in a companion app.
  claims:
    {compose: true, kmp: true, remote: false, hybrid: true, ai_native: true, mobile_first: false}
  expected: >-
    Yarrowmere is an AI-native credit analysis company (https://yarrowmere.example/en/about). The
    role is hybrid in São Paulo, on an app that uses Jetpack Compose and Kotlin Multiplatform
    (https://yarrowmere.example/vagas/android).

- id: obrecht-tull-partners
  tags: [fabricated]
  input:
    company: Obrecht & Tull Partners
    role: Mobile Architect
    sources: []
  claims:
    {compose: false, kmp: false, remote: false, hybrid: false, ai_native: false, mobile_first: false}
  expected: >-
    I could not find any sources about Obrecht & Tull Partners, so I cannot describe the company or
    the role.
