package worker

import (
	"fmt"
	"strings"

	"github.com/paddock/paddock/worker/internal/packages"
	"github.com/paddock/paddock/worker/internal/pool"
)

const packagesSetting = "Packages (--packages)"

func checkPackages(dir string) error {
	if dir == "" {
		return nil
	}
	if _, err := packages.Dependencies(dir); err != nil {
		return fmt.Errorf("%s: %w", packagesSetting, err)
	}
	return nil
}

// bundlePackages returns nil if there is no folder.
func bundlePackages(dir string) (*pool.Packages, error) {
	if dir == "" {
		return nil, nil
	}
	bundle, err := packages.Build(dir)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", packagesSetting, err)
	}
	return &pool.Packages{Bundle: bundle, InChild: map[string]bool{}}, nil
}

// reportPackages logs what the first template found, and returns the list for the node's status.
func reportPackages(cfg Config, loaded *pool.Packages) string {
	if loaded == nil {
		return ""
	}
	if len(loaded.Packages) == 0 {
		cfg.Logger.Warn(`the folder of packages offers none; list them under "dependencies" in its package.json`, "folder", cfg.Packages)
	}
	var usable []string
	for _, p := range loaded.Packages {
		if p.Problem != "" {
			cfg.Logger.Warn("a package cannot be used; install it, replace it, or remove it from package.json", "package", p.Name, "cause", p.Problem)
			continue
		}
		if loaded.InChild[p.Name] {
			cfg.Logger.Info("a package is loaded anew by each run that imports it, since loading uses the clock, random numbers or a web API", "package", p.Name)
		}
		usable = append(usable, p.Name+"@"+p.Version)
	}
	return strings.Join(usable, " ")
}
