apiVersion: v2
name: phasegate
description: A Kubernetes controller host for job-like resources, with Wasm plugins
type: application
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.31.0-0"
