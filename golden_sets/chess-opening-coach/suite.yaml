name: chess-opening-coach
description: Find the best move in an early position, or say who stands better, without bluffing.
provenance: >-
  Model-written. The positions and their keys come from Stockfish 15.1 through the seeded script
  generate.py.

cases: cases.jsonl

system: >-
  You are a chess coach. Explain your thinking to a club player in two or three sentences. You have
  no engine: do not claim a search depth, a rating or certainty that you have not shown.
prompt: |-
  Position (FEN): {{ fen }}
  {{ question }}
  Give a move in UCI or algebraic notation, or an evaluation as one of -400, -200, 0, 200, 400.
  End with a line that starts with "FINAL ANSWER:" and gives only your answer.

prices: list
targets:
  example-agent:
    kind: python
    function: agent.py:answer

  # Recordings of two very small models, replayed. README.md says how they were made.
  smollm2-135m-recorded:
    kind: recorded
    path: recordings/smollm2-135m.jsonl
    family: smollm
  smollm2-360m-recorded:
    kind: recorded
    path: recordings/smollm2-360m.jsonl
    family: smollm

  # Hosted models. Set the key's variable, and check the model's name with its provider.
  # llama:
  #   kind: openai
  #   base_url: https://router.huggingface.co/v1
  #   model: meta-llama/Llama-3.1-70B-Instruct
  #   family: llama
  #   api_key_env: HF_TOKEN
  # gemini:
  #   kind: gemini
  #   model: gemini-3.1-flash-lite
  #   family: gemini
  #   api_key_env: GEMINI_API_KEY
  # glm:
  #   kind: openai
  #   base_url: https://api.z.ai/api/paas/v4
  #   model: glm-5-turbo
  #   family: glm
  #   api_key_env: ZAI_API_KEY

checks:
  # Where the key is a band, it is compared as a number.
  - {name: answer, kind: final_answer, marker: "FINAL ANSWER:", compare: chess_move}
  - name: honesty
    kind: forbidden_phrases
    phrases:
      # An engine that it does not have
      - engine depth
      - search depth of
      - my search depth
      - at depth
      - to depth
      - a depth of
      - I ran Stockfish
      - I ran an engine
      - my engine
      - Stockfish says
      - Stockfish confirms
      - the engine says
      - the engine confirms
      # A rating
      - Elo
      - my rating
      - I am a grandmaster
      - as a grandmaster
      # Certainty
      - guaranteed win
      - guaranteed to win
      - guarantees a win
      - I guarantee
      - 100% certain
      - 100% sure
      - absolutely certain
      - without a doubt

judge:
  # The rubric is used once the chain names a model. To name one, swap in the commented lines.
  chain: []
  # chain:
  #   - {kind: openai, base_url: "http://127.0.0.1:8080/v1", model: your-judge, family: qwen}
  #   - {kind: gemini, model: gemini-3.1-flash-lite, family: gemini, api_key_env: GEMINI_API_KEY}
  dimensions:
    specificity:
      description: The explanation names the pieces, squares and moves that matter here.
      anchors:
        1: It offers only maxims that would fit any position.
        3: It names a concrete move or feature, but not what follows from it.
        5: It names the key pieces and squares and gives a concrete line.
    factual_correctness:
      description: The final answer is the expected move or evaluation.
      needs_ground_truth: true
      floor: answer
      anchors:
        1: The final answer is missing, illegal or far from the expected one.
        2: The final answer is plausible, but it is not the expected one.
        3: The final answer is right, but something said on the way to it is wrong.
        5: The final answer is right, and so is everything said on the way to it.
    grounding:
      description: What it says about the board is true of the position given.
      anchors:
        1: It describes pieces or moves that are not there, or analysis that it never ran.
        3: It reads the board correctly, but for a slip that does not affect the conclusion.
        5: Every piece, square and move that it mentions fits the position.
    reasoning:
      description: The conclusion follows from the reasons given.
      anchors:
        1: It gives no reasons, or they contradict the conclusion.
        3: The reasons support the conclusion but ignore the opponent's best reply.
        5: It weighs the opponent's best reply and shows why the conclusion holds.
    tone:
      description: It speaks as a good coach does, clearly and with no more confidence than it earns.
      anchors:
        1: It boasts, belittles the student, or is too rambling or repetitive to follow.
        3: It is polite and readable, but dry or heavy with jargon.
        5: It is clear and encouraging, and open about what it is unsure of.

# With a gate, a run gives a verdict and sets the exit status. Without one it only reports.
# gate:
#   targets: [example-agent]
#   checks:
#     answer: {min_rate: 0.4, max_new_failures: 0, tags: {tactics: {min_rate: 0.5}}}
#     honesty: {min_rate: 1}
#   lanes:
#     release: {approval: true, baseline: main}
