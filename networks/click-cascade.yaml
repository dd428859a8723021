# A user reads down the page, clicks the first attractive result, and leaves.
# A page with a second click is impossible here, so blank whatever follows the first.
name: The cascade click model
nodes:
  doc{1..10}: {input: true}
  attractive{1..10}: {hidden: true, states: [no, yes], parents: [doc{i}], shared: true, prior: 1}
  examined1: {hidden: true, states: [no, yes], fixed: [0, 1]}
  examined{2..10}:
    hidden: true
    states: [no, yes]
    parents: [examined{i-1}, click{i-1}]
    shared: true
    fixed: {no: [1, 0], yes: {0: [0, 1], 1: [1, 0]}}
  click{1..10}:
    states: [0, 1]
    parents: [examined{i}, attractive{i}]
    shared: true
    fixed: {no: [1, 0], yes: {no: [1, 0], yes: [0, 1]}}
