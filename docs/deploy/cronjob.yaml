# Archives every topic each quarter of an hour. README.md says what to change.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: reprise-archive
automountServiceAccountToken: false
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: reprise-archive
spec:
  schedule: "*/15 * * * *"
  concurrencyPolicy: Forbid # an overlap is harmless, but does the work twice
  startingDeadlineSeconds: 600
  successfulJobsHistoryLimit: 3
  failedJobsHistoryLimit: 10
  jobTemplate:
    spec:
      activeDeadlineSeconds: 10800 # the next run goes on from the last commit
      backoffLimit: 2
      podFailurePolicy:
        rules:
          # A gap exits 4 only once, so a retry would succeed and hide it.
          - action: FailJob
            onExitCodes: {containerName: reprise, operator: In, values: [2, 4]}
      template:
        spec:
          restartPolicy: Never
          serviceAccountName: reprise-archive
          automountServiceAccountToken: false
          enableServiceLinks: false # a Service's variables could pass for REPRISE_* settings
          terminationGracePeriodSeconds: 30
          securityContext:
            runAsNonRoot: true
            runAsUser: 65532
            runAsGroup: 65532
            fsGroup: 65532
            seccompProfile: {type: RuntimeDefault}
          containers:
            - name: reprise
              image: registry.example.com/reprise:VERSION
              args:
                - archive
                - run
                - --archive=$(ARCHIVE)
                - --topic=*
                - --exclude=*-changelog,*-repartition # Kafka Streams' own topics
                - --allow=log-truncated
                - --command-config=/etc/reprise/client.properties
                - --memory=256MiB
                - --json
              env:
                - {name: ARCHIVE, value: "s3://lake/kafka"}
                - {name: AWS_REGION, value: us-east-1}
                - name: AWS_ACCESS_KEY_ID
                  valueFrom:
                    secretKeyRef: {name: reprise-archive, key: aws-access-key-id}
                - name: AWS_SECRET_ACCESS_KEY
                  valueFrom:
                    secretKeyRef: {name: reprise-archive, key: aws-secret-access-key}
              volumeMounts:
                - {name: secret, mountPath: /etc/reprise, readOnly: true}
              resources:
                requests: {cpu: 500m, memory: 512Mi}
                limits: {memory: 512Mi}
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: {drop: [ALL]}
          volumes:
            - name: secret
              secret:
                secretName: reprise-archive
                defaultMode: 288 # r--r-----
