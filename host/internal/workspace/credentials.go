package workspace

import (
	"fmt"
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

// A sandbox covers each place with a mount of its own, and has room for only so many.
const manyCredentials, mostCredentials = 200, 2500

// CredentialPlaces returns what a sandbox must cover. Where there are many such
// files, as among test fixtures, a folder with no source in it stands for those
// in it, and then certificates with no private key are left out.
func (x *Index) CredentialPlaces() ([]string, error) {
	places := x.Credentials()
	if len(places) > manyCredentials {
		places = x.foldersOf(places)
	}
	if len(places) > manyCredentials {
		places = slices.DeleteFunc(places, func(place string) bool {
			content, err := x.Root.Read(place)
			return err == nil && strings.EqualFold(filepath.Ext(place), ".pem") && !strings.Contains(content, "PRIVATE")
		})
	}
	if len(places) > mostCredentials {
		return nil, fmt.Errorf("%d credential files lie beside sources, and a sandbox can hide %d; move them into a folder of their own", len(places), mostCredentials)
	}
	return places, nil
}

func (x *Index) foldersOf(files []string) (places []string) {
	x.mu.Lock()
	defer x.mu.Unlock()
	inUse := map[string]bool{string(x.Root): true}
	for dir, entries := range x.dirs {
		for name := range entries {
			if !x.rules.Tracks(x.Rel(filepath.Join(dir, name))) {
				continue
			}
			for above := dir; !inUse[above]; above = filepath.Dir(above) {
				inUse[above] = true
			}
		}
	}
	below := map[string][]string{}
	for _, file := range files {
		top := file
		for !inUse[filepath.Dir(top)] {
			top = filepath.Dir(top)
		}
		below[top] = append(below[top], file)
	}
	for top, files := range below {
		if len(files) > 10 { // a few stay as empty files, since a build may need them to exist
			files = []string{top}
		}
		places = append(places, files...)
	}
	slices.Sort(places)
	return places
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
