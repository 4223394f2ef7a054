// This is a Go module of its own, as yours would be. It tests the kube.tf beside it.
package example_test

import (
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/rehearse-dev/rehearse/e2e/rehearse"
)

func TestCluster(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "my cluster")
}

var _ = Describe("my kube.tf", Ordered, func() {
	var cluster *rehearse.Cluster

	BeforeAll(func(ctx SpecContext) {
		var err error
		// Leave Module out to test the version of kube-hetzner that the file names.
		cluster, err = rehearse.Up(ctx, rehearse.Request{Scenario: "kube.tf", Module: "sample", Results: GinkgoT().TempDir()}, GinkgoWriter)
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(func(SpecContext) {
			Expect(cluster.Down()).To(rehearse.PassCheck("destroy"))
		}, NodeTimeout(20*time.Minute))
	}, NodeTimeout(30*time.Minute))

	It("gets a load-balancer address in time", func() {
		Expect(cluster.Result).To(rehearse.Pass())
		Expect(cluster.Result).To(rehearse.PassCheckWithin("lb-address", 10*time.Minute))
	})

	It("has a node for the database", func(ctx SpecContext) {
		nodes, err := kubernetes.NewForConfigOrDie(cluster.Kube).CoreV1().Nodes().List(ctx, metav1.ListOptions{LabelSelector: "workload=database"})
		Expect(err).NotTo(HaveOccurred())
		Expect(nodes.Items).To(HaveLen(1))
	})

	It("runs my command on every server", func(ctx SpecContext) {
		Expect(cluster.Servers).To(HaveLen(2))
		for _, server := range cluster.Servers {
			Expect(cluster.SSH(ctx, server, "cat /etc/motd")).To(Equal("managed by Terraform\n"))
		}
	})
})
