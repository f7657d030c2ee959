# An application that the test steers through files in the folder GATES.
# Each pod copies its config there, listens on its port, and exits with the code in TASK.DOMAIN or TASK once that exists.
apiVersion: kuscia.secretflow/v1alpha1
kind: AppImage
metadata:
  name: gated
spec:
  image: {name: busybox, tag: "1.37"}
  configTemplates:
    task.json: |
      {
        "task": "{{.TASK_ID}}",
        "input": "{{.TASK_INPUT_CONFIG}}",
        "cluster": {{{.TASK_CLUSTER_DEFINE}}},
        "ports": {{{.ALLOCATED_PORTS}}},
        "certificate": "{{if .CLIENT_CERT_FILE}}issued{{end}}"
      }
    names.sh: "task={{.TASK_ID}} domain={{.KUSCIA_DOMAIN_ID}}"
  deployTemplates:
    - name: any
      # Without this, Kuscia crashes on the first job.
      replicas: 1
      spec:
        containers:
          - name: main
            workingDir: /work
            command: [sh, -c]
            args:
              - |
                . ./names.sh
                trap 'exit 143' TERM
                busybox httpd -f -p "$KUSCIA_PORT_PEER_NUMBER" &
                server=$!
                trap 'kill $server' EXIT
                cp task.json "GATES/$task.$domain.$KUSCIA_PORT_PEER_NUMBER.json"
                while sleep 0.3; do
                  kill -0 $server || exit 98
                  for gate in "GATES/$task.$domain" "GATES/$task"; do
                    [ -s "$gate" ] && read -r code <"$gate" && echo "told to exit" && exit "$code"
                  done
                done
            configVolumeMounts:
              - {mountPath: task.json, subPath: task.json}
              - {mountPath: ./names.sh, subPath: names.sh}
            ports:
              - {name: peer, scope: Cluster, protocol: GRPC}
              - {name: inner, scope: Domain}
              - {name: own}
            metricProbe: {path: /metrics, port: own}
