package workspace

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

var (
	credentialNames = []string{
		".env", "id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", ".netrc", "_netrc", ".git-credentials",
		".pgpass", ".npmrc", ".pypirc", ".dockercfg", "credentials.json",
	}
	credentialEndings = []string{
		".pem", ".key", ".pfx", ".p12", ".pkcs12", ".ppk", ".keystore", ".jks",
		"service-account.json", "serviceaccount.json",
		"/.aws/credentials", "/.kube/config", "/.docker/config.json",
	}
	envTemplates = []string{".example", ".sample", ".template", ".dist", ".default", ".defaults"}
	publicInSSH  = []string{"known_hosts", "config", "authorized_keys"}
)

// Credential reports whether a path in the project names a credential file,
// whose text is never quoted, checked or rewritten.
func (r Root) Credential(file string) bool {
	rel := "/" + strings.ToLower(r.Rel(file))
	name := path.Base(rel)
	switch {
	case slices.Contains(credentialNames, name),
		slices.ContainsFunc(credentialEndings, func(ending string) bool { return strings.HasSuffix(rel, ending) }):
		return true
	case strings.HasPrefix(name, ".env."):
		return !slices.Contains(envTemplates, path.Ext(name))
	case strings.Contains(rel, "/.ssh/"):
		return path.Ext(name) != ".pub" && !slices.Contains(publicInSSH, name)
	}
	return strings.Contains(rel, "/gcloud/") && strings.Contains(name, "credential") && path.Ext(name) == ".json"
}

// HomeCredentials returns the places where the user's own tools keep credentials.
func HomeCredentials() []string {
	var places []string
	add := func(dir string, names ...string) {
		for _, name := range names {
			if filepath.IsAbs(dir) {
				places = append(places, filepath.Join(dir, name))
			}
		}
	}
	home, _ := os.UserHomeDir()
	add(home, ".ssh", ".gnupg", ".aws", ".azure", ".kube", ".docker", ".password-store", ".vault-token",
		".netrc", "_netrc", ".git-credentials", ".pgpass", ".npmrc", ".yarnrc.yml", ".pypirc", ".dockercfg", ".env",
		".cargo/credentials", ".cargo/credentials.toml", ".gem/credentials", ".m2/settings.xml",
		".terraform.d/credentials.tfrc.json", ".local/share/keyrings", "Library/Keychains",
		".claude/.credentials.json", ".codex/auth.json", ".gemini/oauth_creds.json")
	for _, config := range []string{filepath.Join(home, ".config"), os.Getenv("XDG_CONFIG_HOME")} {
		add(config, "gcloud", "gh", "git/credentials")
	}
	add(os.Getenv("CARGO_HOME"), "credentials", "credentials.toml")
	return places
}
