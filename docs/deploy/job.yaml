# One replay, in four shards. replay.md says what to change.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: reprise-replay
automountServiceAccountToken: false
---
apiVersion: batch/v1
kind: Job
metadata:
  name: reprise-replay
spec:
  completionMode: Indexed
  completions: 4 # the same number as in --shard
  parallelism: 4
  backoffLimitPerIndex: 6 # each try goes on from the shard's checkpoint
  podFailurePolicy:
    rules:
      - action: Ignore # an eviction uses up no try
        onPodConditions: [{type: DisruptionTarget, status: "True"}]
      - action: FailIndex # a refusal, or missing history, needs a person
        onExitCodes: {containerName: reprise, operator: In, values: [2, 4]}
  template:
    spec:
      restartPolicy: Never
      serviceAccountName: reprise-replay
      automountServiceAccountToken: false
      enableServiceLinks: false # a Service's variables could pass for REPRISE_* settings
      terminationGracePeriodSeconds: 60 # a transaction that has begun is seen to its end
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
            - replay
            - /plan/plan.yaml
            - --archive=$(ARCHIVE)
            - --shard=auto/4
            - --rejects-ok # or Kubernetes would take exit 3 for a failure
            - --command-config=/etc/reprise/client.properties
            - --memory=512MiB
            - --json
          env:
            - {name: ARCHIVE, value: "s3://lake/kafka"}
            - {name: AWS_REGION, value: us-east-1}
            - name: AWS_ACCESS_KEY_ID
              valueFrom:
                secretKeyRef: {name: reprise-replay, key: aws-access-key-id}
            - name: AWS_SECRET_ACCESS_KEY
              valueFrom:
                secretKeyRef: {name: reprise-replay, key: aws-secret-access-key}
          volumeMounts:
            - {name: secret, mountPath: /etc/reprise, readOnly: true}
            - {name: plan, mountPath: /plan, readOnly: true}
          resources:
            requests: {cpu: "2", memory: 1Gi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
      volumes:
        - name: secret
          secret:
            secretName: reprise-replay
            defaultMode: 288 # r--r-----
        - name: plan
          configMap: {name: reprise-replay}
