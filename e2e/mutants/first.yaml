# A model-labelled batch. mutant_test.go describes the fields.

- name: traefik-trusted-range-narrow
  file: locals.tf
  find: websecure:\s+proxyProtocol:\s+trustedIPs:\s.*\s+- 10\.0\.0\.0/(8)
  replace: '24'
  harm: Traefik does not trust the PROXY header from the load balancer on the HTTPS port, so every TLS connection through it fails.
- name: nginx-proxy-protocol-inverted
  file: locals.tf
  find: '"use-proxy-protocol": "\$\{(!)'
  replace: ''
  scenario: nginx
  harm: Nginx does not expect the PROXY header that the load balancer sends, so every request through it fails.
- name: csi-gets-ccm-version
  file: init.tf
  find: '"kustomization" \{(?s:.*?)post_install/longhorn\.yaml(?s:.*?)local\.(csi)_version'
  replace: ccm
  harm: The CSI chart is requested in a version that does not exist, so the storage driver is never installed.
- name: kured-period-seconds
  file: locals.tf
  find: '"period" : "(5m)"'
  replace: 300s
- name: cilium-api-port
  file: locals.tf
  find: ': "(6444)"'
  replace: '6443'
  scenario: cilium
  harm: Cilium on the agent finds no API server on that local port, so the agent never gets a pod network.
- name: agent-plan-toleration-dropped
  file: templates/plans.yaml.tpl
  find: '( +- \{key: server-usage.*\n)'
  replace: ''
- name: lb-public-network-inverted
  file: locals.tf
  find: 'traefik_values_default = (?s:.*?)disable-public-network": "\$\{(!)'
  replace: ''
  harm: The cloud controller turns off the public interface of the ingress load balancer, so nothing is reachable from the internet.
- name: server-plan-service-account
  file: templates/plans.yaml.tpl
  find: 'name: k3s-server(?s:.*?)serviceAccountName: (system-upgrade)'
  replace: system-upgrade-controller
  harm: The upgrade job of the control plane names a missing service account and never gets a pod, so no upgrade ever happens.
- name: host-private-ip-output
  file: modules/host/out.tf
  find: server\.network\)\.(ip),
  replace: ip_address
  harm: Every private address silently becomes empty, so the agent has no server to join.
- name: outbound-https-udp
  file: locals.tf
  find: Outbound HTTPS Requests"\s.*\s+protocol\s+= "(tcp)"
  replace: udp
  harm: The firewall blocks outgoing HTTPS, so no node can download k3s or an image.
- name: cp-lb-health-no-tls
  file: control_planes.tf
  find: tls\s+= (true)
  replace: 'false'
  scenario: control-plane-lb
  harm: The load balancer probes the API server in plain HTTP and marks it unhealthy, so the agent and kubectl cannot reach it.
- name: plans-wrong-namespace
  file: init.tf
  find: '"kubectl -n (system-upgrade) apply'
  replace: kube-system
  harm: Kubectl refuses the plans because their namespace differs, so the apply fails before any agent joins.
- name: cp-flannel-public-iface
  file: control_planes.tf
  find: flannel-iface\s+= (local\.flannel_iface)
  replace: '"eth0"'
  harm: The control plane announces its firewalled public address for VXLAN, so pod traffic from the agent to it is lost.
