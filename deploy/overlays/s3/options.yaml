# <bucket> is not a valid name, so nothing is sent anywhere until you change it.
data: s3://<bucket>/customers.csv
upload: s3://<bucket>/runs/first
target: churn
workers: 4
out: runs/first
