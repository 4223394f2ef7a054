# Known verdicts of kube-hetzner. e2e/internal/known describes the fields.

- {scenario: default, version: v2.14.1}
- {scenario: default, version: v2.15.4}
- {scenario: default, version: v2.16.0}

- {scenario: csi-disabled, version: v2.14.1}
- {scenario: csi-disabled, version: v2.14.2, cause: terraform-error, mentions: [cannot sum an empty list], fault: sum}
- scenario: csi-disabled
  version: v2.14.3
  cause: terraform-error
  mentions: [hcloud-csi.yaml.tpl]
  checks: {agents-ready: fail, destroy: pass}
  fault: csi
- {scenario: csi-disabled, version: v2.15.4, cause: terraform-error, mentions: [hcloud-csi.yaml.tpl], checks: {agents-ready: fail}, fault: csi, live: ccm-missing}
- {scenario: default, version: v2.15.4, set: [disable_hetzner_csi=true], cause: terraform-error, checks: {agents-ready: fail}, fault: csi}
- {scenario: csi-disabled, version: v2.16.0}

- scenario: traefik-extra-port
  version: v2.13.5
  pins: [traefik=27.0.0]
  cause: chart-failed
  mentions: [can't index item of type bool]
  fault: expose
  live: chart-failed
- {scenario: traefik-extra-port, version: v2.13.5, pins: [traefik=26.1.0]}

- {scenario: lb-switch, version: v2.15.4, pins: [hcloud-ccm=1.21.0], cause: lb-name-conflict, mentions: [k3s-nginx], fault: lb-name, live: lb-name-conflict}
- {scenario: lb-switch, version: v2.15.4, pins: [hcloud-ccm=1.21.0], set: [enable_klipper_metal_lb=false]}
# The same switch has no race where the Service names its load balancer from the start.
- scenario: lb-switch
  version: v2.15.4
  pins: [hcloud-ccm=1.21.0]
  set: ['nginx_values="controller: {service: {annotations: {load-balancer.hetzner.cloud/name: k3s-nginx, load-balancer.hetzner.cloud/hostname: lb.example.com, load-balancer.hetzner.cloud/location: nbg1}}}"']

- {scenario: uppercase-pool, version: v2.15.4, cause: instance-not-found, mentions: [pool-4GB, pool-4gb], fault: case, live: instance-not-found}
- scenario: uppercase-pool
  version: v2.15.4
  set: ['agent_nodepools=[{name="pool-4gb",server_type=var.server_type,location="nbg1",labels=[],taints=[],count=1}]']

- {scenario: zone-mismatch, version: v2.15.4, cause: instance-not-found, mentions: [nbg1, fsn1], fault: zone, live: instance-not-found}
- scenario: zone-mismatch
  version: v2.15.4
  set: ['agent_nodepools=[{name="agent",server_type=var.server_type,location="nbg1",labels=[],taints=[],count=1}]']

- {scenario: longhorn-with-csi, version: v2.15.4, cause: strict, mentions: [hcloud-volumes, longhorn], checks: {default-storage-class: warn}, fault: storage}
- {scenario: longhorn-with-csi, version: v2.16.0, set: [disable_hetzner_csi=true]}
