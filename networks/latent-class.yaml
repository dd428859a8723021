# Respondents fall into three classes, and within a class their answers are independent.
name: Latent class model
nodes:
  class: {hidden: true, states: 3}
  item{1..6}: {states: [disagree, neutral, agree], parents: [class]}
