# Will it rain tomorrow? For weatherAUS.csv; docs/tutorials.md walks through it,
# and explains why this recipe learns nothing.
#
#   coordinator --config examples/rain.yaml --data weatherAUS.csv

target: RainTomorrow
recipe: plain
holdout: 0.2
split: last

# Missing numbers take the mean, categories become one-hot, and nothing is scaled.
ignore: [Date]
impute: mean
scale: none

# Two hidden layers of 10 sigmoid units, and one sigmoid output.
hidden: [10, 10]
activation: sigmoid
output: sigmoid
init-weights: normal
init-scale: 0.01
init-biases: zero

# Gradient descent on the mean binary cross-entropy of all rows.
loss: binary-cross-entropy
optimizer: sgd
lr: 0.0075
batch: full
epochs: 1000
