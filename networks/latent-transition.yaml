# At each wave of a survey a respondent is in one of three classes, and answers four items.
name: Latent transition model
nodes:
  status: {hidden: true, states: 3, previous: [status]}
  item{1..4}: {states: [no, yes], parents: [status]}
