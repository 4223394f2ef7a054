# The scenarios that compare runs where none is named. Each reaches a part of the module that the others do not.
# Together they may take as long as ten runs of default, on two cores. The slowest come first, to end side by side.
- upgrade           # moved blocks, and all that a change replaces or restarts
- control-plane-lb  # the API's load balancer, several pools and locations, Arm
- default           # etcd of three, Traefik, Flannel, the CSI driver, the firewall
- nat-router        # nat-router.tf, and every connection through a bastion
- rke2              # the other distribution's own resources
- autoscaler        # autoscaler-agents.tf and its cloud-init
- longhorn          # volumes, and Longhorn's chart
- cilium            # another network plugin
- nginx             # another ingress controller
- user-manifests    # kustomization_user.tf
- ssh-port          # every connection block, sshd and SELinux's port
