# The sample's counterpart of each failure of the real module, with its control.

- {scenario: csi-disabled, version: v0.3.0, cause: terraform-error, mentions: [empty list], fault: sum}
- scenario: csi-disabled
  version: v0.3.1
  cause: terraform-error
  mentions: [hcloud-csi.yaml.tpl]
  checks: {agents-ready: fail, lb-address: fail, destroy: pass}
  fault: csi
  live: ccm-missing
- {scenario: default, version: v0.3.3, set: [disable_hetzner_csi=true], cause: terraform-error, fault: csi}

- scenario: traefik-extra-port
  version: v0.1.0
  pins: [traefik=27.0.0]
  cause: chart-failed
  mentions: [can't index item of type bool]
  fault: expose
  live: chart-failed
- {scenario: traefik-extra-port, version: v0.1.0, as_of: "2024-04-01"}

- scenario: lb-switch
  cause: lb-name-conflict
  mentions: [k3s-nginx]
  checks: {upgrade-safe: warn, lb-address: fail}
  fault: lb-name
  live: lb-name-conflict
- {scenario: lb-switch, set: [enable_klipper_metal_lb=false]}
# With no agent, the cloud controller must share its node's ports with k3s's own.
- {scenario: lb-switch, version: v0.3.3, set: ['agent_nodepools=[]']}

- {scenario: uppercase-pool, cause: instance-not-found, mentions: [pool-4GB, pool-4gb], fault: case, live: instance-not-found}
- {scenario: zone-mismatch, cause: instance-not-found, mentions: [nbg1, fsn1], fault: zone, live: instance-not-found}
# With its pool in lower case and in the control plane's location, this is the control of both.
- scenario: zone-mismatch
  set: ['agent_nodepools=[{name="pool-4gb",server_type=var.server_type,location="nbg1",labels=[],taints=[],count=1}]']

- scenario: longhorn-with-csi
  cause: strict
  mentions: [hcloud-volumes, longhorn]
  checks: {default-storage-class: warn}
  fault: storage
# The control, reached by a second apply.
- {scenario: longhorn-with-csi, then: [disable_hetzner_csi=true, enable_longhorn=true], set: [disable_hetzner_csi=true, enable_longhorn=false], checks: {upgrade-safe: pass, default-storage-class: pass}}

- {scenario: traefik-extra-port, version: v0.5.0, set: ['lb_hostname="lb.example.com"'], cause: wrong-wait, fault: wait}
- scenario: traefik-extra-port
  from: v0.5.1
  version: v0.6.0
  cause: destructive-upgrade
  mentions: [ip_range]
  checks: {upgrade-safe: fail, destroy: pass}
  fault: subnets

# No waiver passes a version that was never applied.
- {scenario: csi-disabled, from: v0.3.0, version: v0.4.0, waive: [apply], verdict: inconclusive, mentions: [upgrade was not tried]}

- title: a unit that is disabled shows only at the reboot
  scenario: traefik-extra-port
  steps: ['run: {server: agent/0, command: systemctl disable k3s-agent}']
  cause: node-down
  mentions: [After a reboot, not enabled]
  # The destroy warns or not, depending on whether the cloud controller was on that agent.
  checks: {agents-ready: pass, survives-reboot: fail}
  fault: disabled
