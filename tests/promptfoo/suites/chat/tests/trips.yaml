- description: A loop
  vars: {say: Route, stops: [{city: Ghent, nights: 2.0}, {city: Lille}]}
  assert: [{type: contains, value: 2.Lille}]
- description: An empty list is true
  vars: {say: "<b>Home</b>", stops: []}
  assert: [{type: icontains, value: home}]
- description: A variable from a file
  vars: {say: "file://policy.txt"}
  assert: [{type: equals, value: 'Check-in is at "15:00" & not before.'}]
- description: A variable that names another
  vars: {say: "Welcome to {{ city }}", city: [Ghent, Lille]}
  assert:
    - type: assert-set
      assert:
        - {type: contains, value: "to {{ city }}"}
        - {type: not-contains-any, value: [Lille, "{{ guest.name }}"]}
- description: A name that no variable has
  vars: {say: "Dear {{ nobody }}"}
  assert: [{type: contains, value: nobody}]
- description: The last line break goes
  vars: {say: "Goodbye\n"}
  assert: [{type: equals, value: "{{ say }}"}]
- description: Without the default
  vars: {say: "<b>2.50</b>", price: 2.50}
  options: {disableDefaultAsserts: true}
  assert: [{type: contains, value: "{{ price }}"}]
