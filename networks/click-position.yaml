# A result is clicked if it is examined, which depends on its rank, and attractive, which depends
# on its query and document.
name: The position-based click model
nodes:
  doc{1..10}: {input: true}
  attractive{1..10}: {hidden: true, states: [no, yes], parents: [doc{i}], shared: true, prior: 1}
  examined{1..10}: {hidden: true, states: [no, yes]}
  click{1..10}:
    states: [0, 1]
    parents: [examined{i}, attractive{i}]
    shared: true
    fixed: {no: [1, 0], yes: {no: [1, 0], yes: [0, 1]}}
