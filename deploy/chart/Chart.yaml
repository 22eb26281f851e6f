apiVersion: v2
name: gitops
version: 0.1.0
appVersion: 0.1.0
