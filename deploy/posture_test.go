package deploy

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestEveryFileSaysWhoCanSubmitCode(t *testing.T) {
	for _, file := range []string{"nats.conf", "accounts.conf", "Dockerfile", compose, standalone, samePod} {
		header, _, _ := strings.Cut(string(read(file)), "\n\n")
		if !strings.Contains(header, "# Who can submit code:") || !strings.Contains(header, "# Left unset:") {
			t.Errorf("the header of %s does not say who can submit code and what is left unset", file)
		}
	}
}

func TestImageIsSlimAndUnprivileged(t *testing.T) {
	stages := regexp.MustCompile(`(?m)^FROM `).Split(string(read("Dockerfile")), -1)[1:]
	if len(stages) != 2 || !strings.Contains(stages[0], "\nARG ENGINE=") {
		t.Fatal("want a build stage with an ENGINE argument, and a final stage")
	}
	if !regexp.MustCompile(`(?s)^debian:\w+-slim\n.*\nUSER 1000:1000\nENTRYPOINT \["paddock"\]\n`).MatchString(stages[1]) {
		t.Errorf("the final stage is not Debian slim running paddock as 1000:1000:\n%s", stages[1])
	}
}

func TestComposePosture(t *testing.T) {
	file := documents(compose)[0]
	for name, value := range file.at("services").value.(map[string]any) {
		t.Run(name, func(t *testing.T) {
			service := tree{value}
			expect(t, service, map[string]string{
				"user": "1000:1000", "read_only": "true", "cap_drop": "[ALL]", "security_opt": "['no-new-privileges:true']",
				"cap_add": "", "privileged": "", "tmpfs": "", "network_mode": "", "pid": "", "container_name": "",
			})
			for _, volume := range service.at("volumes").words() {
				if !strings.HasSuffix(volume, ":ro") && (name != "nats" || !strings.HasPrefix(volume, "jetstream:")) {
					t.Errorf("%s is writable", volume)
				}
			}
			for _, port := range service.at("ports").words() {
				if !strings.HasPrefix(port, "127.0.0.1:") {
					t.Errorf("%s is published beyond loopback", port)
				}
			}
		})
	}
	expect(t, file, map[string]string{"services worker networks": "[fleet]", "networks fleet internal": "true", "services worker ports": ""})
}

func TestKubernetesPosture(t *testing.T) {
	check := func(name string, pod tree, containers []tree) {
		t.Run(name, func(t *testing.T) {
			// A pod-level security context would set the application's user too.
			expect(t, pod, map[string]string{
				"automountServiceAccountToken": "false", "enableServiceLinks": "false",
				"securityContext": map[string]string{"paddock-nats": "{fsGroup: 1000}"}[name], "hostNetwork": "", "hostPID": "", "hostIPC": "", "shareProcessNamespace": "",
			})
			if len(containers) == 0 {
				t.Error("no container")
			}
			for _, container := range containers {
				expect(t, container.at("securityContext"), map[string]string{
					"runAsNonRoot": "true", "runAsUser": "1000", "runAsGroup": "1000", "seccompProfile type": "RuntimeDefault",
					"allowPrivilegeEscalation": "false", "readOnlyRootFilesystem": "true", "capabilities": "{drop: [ALL]}", "privileged": "",
				})
				for _, mount := range container.at("volumeMounts").items() {
					if name != "paddock-nats" || mount.at("name").String() != "jetstream" {
						expect(t, mount, map[string]string{"readOnly": "true"})
					}
				}
				if container.at("resources limits memory").value == nil || container.at("livenessProbe").value == nil {
					t.Error("want a memory limit and a liveness probe")
				}
			}
		})
	}
	for _, document := range documents(standalone) {
		if pod := document.at("spec template spec"); pod.value != nil {
			check(document.at("metadata name").String(), pod, append(pod.at("containers").items(), pod.at("initContainers").items()...))
		}
	}
	shared := pod(samePod, "Deployment", "application")
	check("sidecar", shared, shared.at("initContainers").items())
}

func TestJournalsAreOnVolumes(t *testing.T) {
	broker := documents(compose)[0].at("services nats")
	command := broker.at("command").words()
	if dir := command[slices.Index(command, "--jetstream")+1]; !slices.Contains(broker.at("volumes").words(), "jetstream:"+dir) ||
		!strings.Contains(string(read("Dockerfile")), "-o 1000 -g 1000 -m 700 "+dir+"\n") {
		t.Errorf("%s is not a volume that belongs to user 1000", dir)
	}
	servers := object(standalone, "StatefulSet", "paddock-nats").at("spec")
	mount := servers.at("template spec containers").items()[0].at("volumeMounts").items()[1]
	expect(t, servers.at("volumeClaimTemplates").items()[0], map[string]string{"metadata name": mount.at("name").String()})
	setting := `jetstream { store_dir: "` + mount.at("mountPath").String() + `", sync_interval: always }`
	if !strings.Contains(object(standalone, "ConfigMap", "paddock-nats").at("data cluster.conf").String(), setting) {
		t.Errorf("cluster.conf lacks %s", setting)
	}
}

func TestSidecarIsNativeAndOnLoopback(t *testing.T) {
	shared := pod(samePod, "Deployment", "application")
	sidecar := shared.at("initContainers").items()[0]
	expect(t, sidecar, map[string]string{"restartPolicy": "Always", "ports": ""})
	expect(t, shared.at("containers").items()[0], map[string]string{"securityContext runAsUser": ""})
	for _, name := range []string{"PADDOCK_LISTEN", "PADDOCK_ADMIN"} {
		if address := variables(sidecar)[name]; !strings.HasPrefix(address, "127.0.0.1:") {
			t.Errorf("%s is %q", name, address)
		}
	}
}

func TestFleetIsFencedAndBudgeted(t *testing.T) {
	expect(t, object(standalone, "StatefulSet", "paddock-nats"), map[string]string{"spec replicas": "3"})
	for name, kind := range map[string]string{"paddock-nats": "StatefulSet", "paddock-worker": "Deployment"} {
		labels := object(standalone, kind, name).at("spec template metadata labels").String()
		expect(t, object(standalone, "PodDisruptionBudget", name).at("spec"), map[string]string{"selector matchLabels": labels, "maxUnavailable": "1"})
		policy := object(standalone, "NetworkPolicy", name).at("spec")
		expect(t, policy, map[string]string{"podSelector matchLabels": labels, "policyTypes": "[Ingress, Egress]"})
		for direction, side := range map[string]string{"ingress": "from", "egress": "to"} {
			for _, rule := range policy.at(direction).items() {
				if len(rule.at(side).items()) == 0 || len(rule.at("ports").items()) == 0 || regexp.MustCompile(`ipBlock|\{\}`).MatchString(rule.String()) {
					t.Errorf("%s: this %s rule names no pods or no ports: %v", name, direction, rule)
				}
			}
		}
	}
}

// The sum is the one in "Memory" in docs/deploy.md.
func TestLimitsFitTheSettings(t *testing.T) {
	const idleChild, heldForCalls, queuedJob, nodeItself, brokerItself = 16, 16, 8, 128, 192
	for file, n := range nodes() {
		setting := func(name string) int { return number(n.env["PADDOCK_"+name], "MiB") }
		child := setting("MAX_MEMORY")*3/2 + 32 + idleChild + heldForCalls
		transit := number(cmp.Or(n.env["PADDOCK_MAX_TRANSIT"], "128MiB"), "MiB")
		need := setting("SLOTS")*child + setting("RETAINED_MEMORY") + setting("SPARES")*idleChild + setting("QUEUE")*queuedJob + 2*transit + nodeItself
		if n.args[0] == "dev" {
			need += brokerItself
		}
		if n.memoryMiB < need {
			t.Errorf("%s allows %d MiB, and its settings need %d", file, n.memoryMiB, need)
		}
		if grace := seconds(n.env["PADDOCK_GRACE"]); n.stopAfter < grace+10*time.Second {
			t.Errorf("%s kills after %v, which does not fit a grace of %v", file, n.stopAfter, grace)
		}
	}
}
