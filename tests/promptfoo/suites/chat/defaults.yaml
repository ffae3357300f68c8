vars:
  guest: {name: Imke}
assert:
  - {type: not-contains, value: "<b>"}
