// Package deploy holds no code: its test keeps the deployment files in step
// with winnow's settings.
package deploy

import (
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"

	"winnow/config"
)

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

// load returns the settings of a container of the image with the given variables.
func load(t *testing.T, variables map[string]string) config.Config {
	t.Helper()
	for pair := range strings.FieldsSeq(find(t, read(t, "Dockerfile"), `(?m)^ENV (.*)`)) {
		name, value, _ := strings.Cut(pair, "=")
		variables[name] = value
	}
	flags := pflag.NewFlagSet("serve", pflag.ContinueOnError)
	config.AddFlags(flags)
	asked := map[string]bool{}
	settings, err := config.Load(flags, func(name string) string {
		asked[name] = true
		return variables[name]
	})
	if err != nil {
		t.Fatal(err)
	}
	for name := range variables {
		if strings.HasPrefix(name, "WINNOW_") && !asked[name] {
			t.Errorf("winnow does not read %s", name)
		}
	}
	return settings
}

func find(t *testing.T, text, pattern string) string {
	t.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(text)
	if match == nil {
		t.Fatalf("nothing matches %s", pattern)
	}
	return match[1]
}

func TestCompose(t *testing.T) {
	text := regexp.MustCompile(`\$\{\w+:-\}`).ReplaceAllString(read(t, "compose.yaml"), "")
	text = regexp.MustCompile(`\$\{\w+:\?.*\}`).ReplaceAllString(text, "https://upstream.example/v1")
	var file struct {
		Services map[string]struct {
			Environment map[string]string
			Ports       []string
			Grace       time.Duration `yaml:"stop_grace_period"`
		}
	}
	if err := yaml.Unmarshal([]byte(text), &file); err != nil {
		t.Fatal(err)
	}
	service := file.Services["winnow"]
	settings := load(t, service.Environment)
	for i, listen := range []string{settings.Listen, settings.AdminListen} {
		if port := service.Ports[i]; !strings.HasPrefix(port, "127.0.0.1:") || !strings.HasSuffix(port, listen) {
			t.Errorf("the port %s does not publish the listener %s on loopback", port, listen)
		}
	}
	if service.Grace <= settings.ShutdownTimeout {
		t.Errorf("a grace period of %v cuts off a shutdown of %v", service.Grace, settings.ShutdownTimeout)
	}
}

func TestKubernetes(t *testing.T) {
	manifest := read(t, "kubernetes/winnow.yaml")
	variables := map[string]string{"WINNOW_CONFIG": "kubernetes/settings.yaml"}
	for _, secret := range regexp.MustCompile(`name: (\w+)\n *valueFrom:`).FindAllStringSubmatch(manifest, -1) {
		variables[secret[1]] = "0123456789abcdef" + secret[1]
	}
	settings := load(t, variables)
	for name, listen := range map[string]string{"https": settings.Listen, "admin": settings.AdminListen} {
		if port := find(t, manifest, `name: `+name+`, containerPort: (\d+)`); ":"+port != listen {
			t.Errorf("the port %s is %s, but winnow listens on %s", name, port, listen)
		}
	}
	grace, _ := strconv.Atoi(find(t, manifest, `terminationGracePeriodSeconds: (\d+)`))
	if time.Duration(grace)*time.Second <= settings.ShutdownTimeout {
		t.Errorf("a grace period of %d s cuts off a shutdown of %v", grace, settings.ShutdownTimeout)
	}
}
