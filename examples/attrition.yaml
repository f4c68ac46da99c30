# Who leaves a company? For HR_comma_sep.csv; docs/tutorials.md walks through it.
#
#   coordinator --config examples/attrition.yaml --data HR_comma_sep.csv

target: left
recipe: plain
holdout: 0.2

# The numeric columns, each divided by its maximum.
numeric-only: true
scale: max

# One hidden layer of 4 sigmoid units, and two softmax outputs.
hidden: [4]
activation: sigmoid
output: softmax
init-weights: normal
init-biases: uniform

# From some first weights, the default seed's among them, steps this large are
# chaotic, and float32 and float64 soon part ways. From these they stay together.
seed: 1

# Gradient descent on half the squared error, summed over all rows.
loss: squared-error
reduction: sum
optimizer: sgd
lr: 0.0005
batch: full
epochs: 10000
