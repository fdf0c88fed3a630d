# A batch job that takes every CPU for half a minute, for docs/tutorial.md.
apiVersion: v1
kind: Namespace
metadata:
  name: batch
---
apiVersion: batch/v1
kind: Job
metadata:
  name: report
  namespace: batch
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: report
          image: localhost/python-app:test
          resources:
            requests:
              cpu: 500m
          args:
            - python3
            - -c
            - |
              import multiprocessing, os, time

              def add_up_sales(_):
                  end = time.monotonic() + 30
                  while time.monotonic() < end:
                      sum(range(10000))

              multiprocessing.Pool().map(add_up_sales, range(os.cpu_count()), 1)
