apiVersion: v1
kind: Pod
spec:
  # The sandbox is a rootless container inside the pod, with a network of its own.
  # Making it takes namespaces and a fresh /proc, and no privilege or capability.
  hostUsers: false
  securityContext:
    runAsNonRoot: true
    runAsUser: 1000
    runAsGroup: 1000
    seccompProfile: {type: Unconfined} # the sandbox has a profile of its own
    appArmorProfile: {type: Unconfined}
  terminationGracePeriodSeconds: 1
  containers:
    - name: sandbox
      command: [belay-kubernetes, hold]
      securityContext:
        procMount: Unmasked
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: {drop: [ALL]}
      resources:
        requests: {cpu: 250m, memory: 512Mi}
        limits: {cpu: "2", memory: 4608Mi, ephemeral-storage: 1Gi} # the sandbox's 4 GiB, and what runs it
      volumeMounts:
        - {name: tmp, mountPath: /tmp}
  volumes:
    - {name: tmp, emptyDir: {}}
