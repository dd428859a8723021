# Two bell curves. The tables serve to simulate data, and as EM's first start.
name: A mixture of two Gaussians
nodes:
  component: {hidden: true, states: [left, right], table: [0.5, 0.5]}
  x:
    family: gaussian
    parents: [component]
    table:
      left:  {mean: -2, variance: 1}
      right: {mean: 2, variance: 1}
