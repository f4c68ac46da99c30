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

# With some seeds, including the default, steps this large are unstable, and
# float32 soon drifts from a float64 calculation. With this seed the two agree.
seed: 1

# Gradient descent on half the squared error, summed over all rows.
loss: squared-error
reduction: sum
optimizer: sgd
lr: 0.0005
batch: full
epochs: 10000
