# Chapelle and Zhang (2009). A click may satisfy the user, who then leaves.
# One who is not satisfied goes on to the next result with one probability for all ranks.
name: The DBN click model
nodes:
  doc{1..10}: {input: true}
  attractive{1..10}: {hidden: true, states: [no, yes], parents: [doc{i}], shared: true, prior: 1}
  satisfied{1..10}:
    hidden: true
    states: [no, yes]
    parents: [click{i}, doc{i}]
    shared: true
    fixed: {0: [1, 0]}
    prior: 1
  examined1: {hidden: true, states: [no, yes], fixed: [0, 1]}
  examined{2..10}:
    hidden: true
    states: [no, yes]
    parents: [examined{i-1}, satisfied{i-1}]
    shared: true
    fixed: {no: [1, 0], yes: {yes: [1, 0]}}
  click{1..10}:
    states: [0, 1]
    parents: [examined{i}, attractive{i}]
    shared: true
    fixed: {no: [1, 0], yes: {no: [1, 0], yes: [0, 1]}}
