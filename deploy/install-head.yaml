# Install or upgrade:  kubectl apply --server-side -f install.yaml
# Uninstall:           binnacle detach --yes
#                      kubectl delete -f install.yaml -l '!binnacle.dev/keep' --ignore-not-found
apiVersion: v1
kind: Namespace
metadata:
  name: binnacle-system
  labels:
    binnacle.dev/keep: "true"
    pod-security.kubernetes.io/enforce: restricted
