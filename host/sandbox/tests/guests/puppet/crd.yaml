apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: puppets.test.example.com
spec:
  group: test.example.com
  names: {kind: Puppet, plural: puppets}
  scope: Cluster
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
