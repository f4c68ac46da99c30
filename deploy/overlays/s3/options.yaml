# No bucket can have a name with an underscore, so these reach nobody's until you change them.
data: s3://YOUR_BUCKET/customers.csv
upload: s3://YOUR_BUCKET/runs/first
target: churn
workers: 4
out: runs/first
