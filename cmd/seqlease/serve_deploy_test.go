package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/seqlease/seqlease/internal/test/redistest"
)

type exampleProbe struct {
	HTTPGet struct{ Path string } `yaml:"httpGet"`
}

type examplePod struct {
	Grace      int `yaml:"terminationGracePeriodSeconds"`
	Containers []struct {
		Args      []string
		Env       []struct{ Name, Value string }
		Liveness  exampleProbe `yaml:"livenessProbe"`
		Readiness exampleProbe `yaml:"readinessProbe"`
		Lifecycle struct {
			PreStop struct{ Sleep struct{ Seconds int } } `yaml:"preStop"`
		}
	}
}

func readKubernetesExample(t *testing.T) (configFile string, pod examplePod) {
	text, err := os.ReadFile("../../docs/deploy/kubernetes.yaml")
	require.NoError(t, err)
	var configMap struct{ Data map[string]string }
	var deployment struct {
		Spec struct{ Template struct{ Spec examplePod } }
	}
	documents := yaml.NewDecoder(strings.NewReader(string(text)))
	require.NoError(t, documents.Decode(&configMap))
	require.NoError(t, documents.Decode(&deployment))
	return configMap.Data["seqlease.yaml"], deployment.Spec.Template.Spec
}

func TestTheKubernetesExampleServesAndHandsStockBack(t *testing.T) {
	server, volumes := redistest.Start(t), t.TempDir()
	c := newCLI(t, "")
	configFile, pod := readKubernetesExample(t)
	container := pod.Containers[0]
	contents := map[string]string{"seqlease.yaml": configFile, "redis-url": server.URL(), "token": "d", "read-token": "r", "admin-token": "a"}
	for _, variable := range container.Env {
		name := filepath.Base(variable.Value)
		require.NoError(t, os.WriteFile(filepath.Join(volumes, name), []byte(contents[name]), 0o600))
		t.Setenv(variable.Name, filepath.Join(volumes, name))
	}
	c.ok("init")
	s := startService(t, container.Args...)
	assert.Equal(t, []string{"200 ok", "200 ok"}, []string{s.get(container.Liveness.HTTPGet.Path), s.get(container.Readiness.HTTPGet.Path)})
	s.token = "r"
	assert.Regexp(t, "^200 ", s.get("/metrics"))
	assert.Regexp(t, "^403 ", s.get("/seqno?seqName=order"))
	s.token = "d"
	assert.Regexp(t, "^200 .*000001$", s.get("/seqno?seqName=order"))
	assert.Zero(t, s.stop())
	assert.Regexp(t, "000002\n$", c.ok("next order"))

	const defaultMaxWait = 5 * time.Second
	assert.Greater(t, time.Duration(pod.Grace-container.Lifecycle.PreStop.Sleep.Seconds)*time.Second, drainTimeout+defaultMaxWait)
}
