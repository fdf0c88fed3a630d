---
# Deleting a CRD deletes every resource of its kind. This stands last, so it still holds while `kubectl delete -f` runs.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: binnacle-keep
spec:
  matchConstraints:
    objectSelector:
      matchLabels: {binnacle.dev/keep: "true"}
    resourceRules:
      - {apiGroups: [apiextensions.k8s.io], apiVersions: [v1], resources: [customresourcedefinitions], operations: [DELETE]}
      - {apiGroups: [""], apiVersions: [v1], resources: [namespaces], operations: [DELETE]}
  validations:
    - expression: "false"
      message: >-
        this holds your resources, so it is kept. DO NOT REPEAT `kubectl delete -f`, which has now removed this guard;
        finish the uninstall with `binnacle detach --yes`
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: binnacle-keep
spec:
  policyName: binnacle-keep
  validationActions: [Deny]
