# A campaign in three shards, for Kubernetes 1.33 or later. It needs the image of the
# repository's Dockerfile, a ReadWriteMany claim named zkcheck-results, and the campaign:
#
#   kubectl create configmap zkcheck-campaign --from-file=campaign.yaml
#
# When the Job has ended, wherever the volume is mounted:
#
#   zkcheck merge /results/shard-* --out /results/merged
apiVersion: batch/v1
kind: Job
metadata:
  name: zkcheck
spec:
  completionMode: Indexed
  completions: 3
  parallelism: 3
  backoffLimitPerIndex: 3
  podFailurePolicy:
    rules:
      # The pod that replaces an evicted one resumes its shard.
      - action: Ignore
        onPodConditions:
          - type: DisruptionTarget
      # These are verdicts, which another try would only repeat.
      - action: FailIndex
        onExitCodes: {operator: In, values: [1, 3]}
  template:
    spec:
      restartPolicy: Never
      terminationGracePeriodSeconds: 90
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true, fsGroup: 1000}
      containers:
        - name: zkcheck
          image: registry.example.com/zkcheck:latest
          # Kubernetes counts from 0, and zkcheck from 1.
          command:
            - sh
            - -c
            - |
              shard=`expr "$JOB_COMPLETION_INDEX" + 1`
              exec zkcheck campaign /campaign/campaign.yaml --backend local --budget 8h \
                --shard "$shard/3" --out "/results/shard-$shard"
          # zkcheck sizes itself to the limits.
          resources:
            limits: {cpu: "4", memory: 8Gi}
          volumeMounts:
            - {name: campaign, mountPath: /campaign, readOnly: true}
            - {name: results, mountPath: /results}
      volumes:
        - name: campaign
          configMap: {name: zkcheck-campaign}
        - name: results
          persistentVolumeClaim: {claimName: zkcheck-results}
