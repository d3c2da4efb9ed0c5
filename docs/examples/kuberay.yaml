# A study as a KubeRay job. NOT RUN by us.
# YOUR_IMAGE has wtban and ray[default]. The claim `xrays` is mounted on the head alone.
#   kubectl create secret generic ray-token --from-literal=token=$(openssl rand -hex 32)
#   kubectl apply -f kuberay.yaml
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: wtban
spec:
  entrypoint: >-
    python -m bench.run --data /xrays/images --out /xrays/study
    --tracking-uri sqlite:////xrays/mlflow.db --lag 22
  shutdownAfterJobFinishes: true
  submitterPodTemplate:
    spec:
      restartPolicy: Never
      containers:
        - name: submitter
          image: YOUR_IMAGE
          env: &settings
            - {name: RAY_USAGE_STATS_ENABLED, value: "0"}
            - {name: RAY_AUTH_MODE, value: token}
            - {name: RAY_AUTH_TOKEN, valueFrom: {secretKeyRef: {name: ray-token, key: token}}}
  rayClusterSpec:
    headGroupSpec:
      rayStartParams: {num-cpus: "0"}
      template:
        spec:
          containers:
            - name: head
              image: YOUR_IMAGE
              env: *settings
              resources: {limits: {cpu: 2, memory: 16Gi}}
              volumeMounts: [{name: xrays, mountPath: /xrays}]
          volumes: [{name: xrays, persistentVolumeClaim: {claimName: xrays}}]
    workerGroupSpecs:
      - groupName: workers
        replicas: 4
        minReplicas: 4
        maxReplicas: 4
        rayStartParams: {}
        template:
          spec:
            containers:
              - name: worker
                image: YOUR_IMAGE
                env: *settings
                resources: {limits: {cpu: 8, memory: 24Gi}}
