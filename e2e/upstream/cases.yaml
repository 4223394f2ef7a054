# Real failures of kube-hetzner, each between its good and its fixed version.
# e2e/internal/known describes the fields. Up to v2.7.2 every destroy leaks, so it is waived.

# The sum of an empty list. founding.yaml has v2.14.1.
- scenario: default
  version: v2.14.2
  set: &small
    - &one-control-plane 'control_plane_nodepools=[{name="control-plane",server_type=var.server_type,location="nbg1",labels=[],taints=[],count=1}]'
    - &one-agent 'agent_nodepools=[{name="agent",server_type=var.server_type,location="nbg1",labels=[],taints=[],count=1}]'
  cause: terraform-error
  mentions: [cannot sum an empty list]
  fault: sum
- {scenario: default, version: v2.14.3, set: *small}

# No ingress controller.
- {scenario: default, version: v2.8.2, set: &no-ingress [*one-control-plane, *one-agent, 'ingress_controller="none"'], checks: {lb-address: skip}}
- {scenario: default, version: v2.8.3, set: *no-ingress, cause: terraform-error, mentions: [Invalid index], fault: no-ingress}
- {scenario: default, version: v2.8.5, set: *no-ingress, cause: terraform-error, mentions: [Invalid index], fault: no-ingress}
- {scenario: default, version: v2.8.6, set: *no-ingress, checks: {lb-address: skip}}

# The module waits for an address where the cloud controller writes a hostname.
- {scenario: default, version: v2.4.0, waive: [destroy], set: &hostname [*one-control-plane, *one-agent, 'lb_hostname="lb.example.com"']}
- {scenario: default, version: v2.4.1, waive: [destroy], set: *hostname, cause: wrong-wait, checks: {lb-address: pass}, fault: hostname}
- {scenario: default, version: v2.5.1, waive: [destroy], set: *hostname, cause: wrong-wait, checks: {lb-address: pass}, fault: hostname}
- {scenario: default, version: v2.5.2, waive: [destroy], set: *hostname}

# One node in all.
- scenario: default
  version: v2.17.1
  set: &single [*one-control-plane, 'agent_nodepools=[{name="agent",server_type=var.server_type,location="nbg1",labels=[],taints=[],count=0}]']
- {scenario: default, version: v2.17.2, set: *single, cause: chart-failed, checks: {apply: pass}, fault: single}
- {scenario: default, version: v2.17.3, set: *single, cause: chart-failed, mentions: [entryPoint not found], checks: {apply: pass}, fault: single}
- {scenario: default, version: v2.17.4, set: *single}

# On one node, the cloud controller wants a port that k3s 1.27 holds for klipper.
- {scenario: default, version: v2.5.0, waive: [destroy], set: *single}
- {scenario: default, version: v2.5.1, waive: [destroy], set: *single, cause: ccm-missing, fault: port}
- {scenario: default, version: v2.6.0, waive: [destroy], set: *single, cause: ccm-missing, mentions: ["10260: bind: address already in use"], fault: port}
- {scenario: default, version: v2.6.1, waive: [destroy], set: *single}

# A load balancer for the control plane.
- {scenario: default, version: v2.19.2, set: &api-lb [*one-control-plane, *one-agent, use_control_plane_lb=true]}
- {scenario: default, version: v2.19.3, set: *api-lb, cause: cloud-refused, mentions: [health_check.protocol], fault: protocol}
- {scenario: default, version: v2.20.0, set: *api-lb}

# A user's kustomization lists a missing file. The fix makes the apply say so.
- scenario: default
  version: v2.20.0
  set: &manifests [*one-control-plane, *one-agent, 'extra_kustomize_deployment_commands="echo done"']
  files: &missing
    extra-manifests/kustomization.yaml.tpl: "resources: [absent.yaml]\n"
  cause: manifest-failed
  mentions: [absent.yaml]
  checks: {apply: pass, manifests-applied: fail}
- {scenario: default, version: v2.20.1, set: *manifests, files: *missing, cause: manifest-failed, mentions: [absent.yaml], checks: {apply: fail}}

# No agent pool.
- {scenario: default, version: v2.21.0, set: &no-agents [*one-control-plane, 'agent_nodepools=[]', allow_scheduling_on_control_plane=true]}
- {scenario: default, version: v3.0.0, set: *no-agents, cause: terraform-error, mentions: [no change found for terraform_data.agents], fault: no-agents}
- {scenario: default, version: v3.0.1, set: *no-agents}

# Agents wait for nginx's load balancer, which waits for a hook that needs an agent.
- {scenario: default, version: v2.20.0, set: &nginx [*one-control-plane, *one-agent, 'ingress_controller="nginx"']}
- {scenario: default, version: v2.20.1, set: *nginx, cause: pod-unschedulable, mentions: [admission-create], fault: hook}
- {scenario: default, version: v2.21.0, set: *nginx, cause: pod-unschedulable, mentions: [admission-create], fault: hook}
- {scenario: default, version: v3.0.0, set: *nginx}

# Ten waiting agents hold all of Terraform's slots.
- scenario: default
  version: v2.15.4
  set: &ten [*one-control-plane, 'agent_nodepools=[{name="agent",server_type=var.server_type,location="nbg1",labels=[],taints=[],count=10}]']
  cause: ccm-missing
  mentions: [parallelism]
  fault: slots
- {scenario: default, version: v2.15.4, set: *ten, parallelism: 50}

# An upgrade renumbers the subnets.
- {scenario: default, version: v2.18.0, from: v2.17.4, set: *small, cause: destructive-upgrade, mentions: [ip_range], fault: subnets}
# The next release keeps them, and still detaches every server.
- {scenario: default, version: v2.18.1, from: v2.17.4, set: *small, cause: destructive-upgrade, mentions: [detached], fault: detached}

# The cloud controller's own load balancer holds the subnet.
- {scenario: default, version: v2.7.2, set: *small, cause: leak, mentions: [load balancer k3s], checks: {lb-address: pass, destroy: fail}, fault: leak}
- {scenario: default, version: v2.8.0, set: *small}

# The wait for the load balancer looks in the default namespace of the ingress.
- {scenario: default, version: v2.11.4, set: &namespace [*one-control-plane, *one-agent, 'ingress_target_namespace="edge"'], cause: wrong-wait, fault: namespace}
- {scenario: default, version: v2.11.5, set: *namespace}

# Upstreams drift.
- {scenario: default, version: v2.13.0, set: *small}
- {scenario: default, version: v2.13.0, as_of: "2024-03-01", set: *small, cause: manifest-failed, mentions: [is forbidden], fault: role}
- {scenario: default, version: v2.13.1, as_of: "2024-03-01", set: *small}

- {scenario: default, version: v2.18.1, pins: [kured=1.19.0], set: *small}
- {scenario: default, version: v2.18.1, pins: [kured=1.20.0], set: *small, cause: manifest-failed, mentions: [kured-1.20.0-dockerhub.yaml], fault: kured}
- {scenario: default, version: v2.18.2, pins: [kured=1.20.0], set: *small}

- {scenario: default, version: v2.16.0, pins: [traefik=33.2.1], set: *small}
- {scenario: default, version: v2.16.0, pins: [traefik=34.0.0], set: *small, cause: chart-failed, mentions: [redirectTo], fault: redirect}
- {scenario: default, version: v2.16.1, pins: [traefik=34.0.0], set: *small}

- {scenario: default, version: v2.18.5, pins: [traefik=38.0.2], set: *small}
- {scenario: default, version: v2.18.5, pins: [traefik=39.0.0], set: *small, cause: chart-failed, mentions: [schema], fault: schema}
- {scenario: default, version: v2.19.0, pins: [traefik=39.0.0], set: *small}

- {scenario: default, version: v2.18.4, set: *small}
- {scenario: default, version: v2.18.4, pins: [provider-hcloud=1.68.0], set: *small, cause: terraform-error, mentions: [Missing Attribute Configuration], fault: provider}

# v2.20 and v2.21 allow provider 1.59, but leave out an argument that was required until 1.62.
- {scenario: default, version: v2.21.0, pins: [provider-hcloud=1.60.1], set: *small, cause: terraform-error, mentions: [assignee_type], fault: old-provider}

# Before 1.12, Terraform evaluates both sides of a validation's condition.
- {scenario: default, version: v2.18.5, engine: terraform@1.11.2, set: *small}
- {scenario: default, version: v2.19.0, engine: terraform@1.11.2, set: *small, cause: terraform-error, mentions: ["null"], fault: short-circuit}
- {scenario: default, version: v2.19.3, engine: terraform@1.11.2, set: *small, cause: terraform-error, mentions: ["null"], fault: short-circuit}
- {scenario: default, version: v2.20.0, engine: terraform@1.11.2, set: *small}

# Hetzner retires a server type.
- scenario: default
  version: v2.18.5
  as_of: "2025-12-15"
  set: &cx22
    - 'control_plane_nodepools=[{name="control-plane",server_type="cx22",location="nbg1",labels=[],taints=[],count=1}]'
    - 'agent_nodepools=[{name="agent",server_type="cx22",location="nbg1",labels=[],taints=[],count=1}]'
- {scenario: default, version: v2.19.0, as_of: "2026-02-15", set: *cx22, cause: cloud-refused, mentions: [cx22], fault: retired}

# control_planes.tf sets flannel-external-ip, and no firewall rule admits VXLAN.
- {scenario: node-options, version: v3.1.0, set: ['cni_plugin="flannel"'], cause: unreachable, mentions: [pod network, udp 8472]}
