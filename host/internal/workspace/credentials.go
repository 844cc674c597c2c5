package workspace

import (
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// The names of credential files, in lower case.
var (
	credentialNames = strings.Fields(`
		.env .envrc .flaskenv .dev.vars .secrets .netrc _netrc .git-credentials .gitcookies .htpasswd
		.npmrc .yarnrc.yml .pypirc .dockercfg .sentryclirc .terraformrc terraform.rc terraform.tfvars
		.pgpass .my.cnf .mylogin.cnf .s3cfg .boto .vault-token .vault_pass .vault-pass kubeconfig local.settings.json
		id_rsa id_dsa id_ecdsa id_ed25519 id_ecdsa_sk id_ed25519_sk
		.bash_history .zsh_history .psql_history .mysql_history .python_history`)
	credentialEndings = strings.Fields(`
		.env .pem .key .pfx .p8 .p12 .pkcs12 .ppk .keystore .jks .kdbx .keytab .ovpn .kubeconfig .publishsettings
		.tfstate .tfstate.backup .auto.tfvars /.aws/credentials /.cargo/credentials /.gem/credentials /.kube/config /.docker/config.json`)
	credentialPattern = regexp.MustCompile(`^\.?(credentials|secrets?)(\.local)?\.(json|ya?ml|toml|ini|properties|tfvars|txt|csv)$` +
		`|(service[-_]?account([-_]?key)?|^client_secrets?[\w.-]*|firebase-adminsdk[\w-]*)\.json$`)

	envVariants  = []string{".env.", ".env-", ".env_", ".envrc.", ".dev.vars."}
	envTemplates = []string{"example", "sample", "template", "dist", "default", "defaults"}
	publicInSSH  = []string{"known_hosts", "config", "authorized_keys"}
)

// IsCredential reports whether a path has the name of a credential file.
func IsCredential(file string) bool {
	file = "/" + strings.ToLower(filepath.ToSlash(file))
	name := path.Base(file)
	isWord := func(word string) bool { return slices.Contains(envTemplates, word) }
	switch {
	case slices.ContainsFunc(envVariants, func(start string) bool { return strings.HasPrefix(name, start) }):
		return !isWord(name[strings.LastIndexAny(name, ".-_")+1:])
	case path.Ext(name) == ".env":
		return !isWord(strings.Trim(strings.TrimSuffix(name, ".env"), "."))
	case slices.Contains(credentialNames, name), mayMatchPattern(name) && credentialPattern.MatchString(name):
		return true
	case slices.ContainsFunc(credentialEndings, func(ending string) bool { return strings.HasSuffix(file, ending) }):
		return true
	case strings.Contains(file, "/.ssh/"):
		return path.Ext(name) != ".pub" && !slices.Contains(publicInSSH, name)
	}
	return strings.Contains(file, "/gcloud/") && strings.Contains(name, "credential") && path.Ext(name) == ".json"
}

// mayMatchPattern spares the index a regular expression for each file of the project.
func mayMatchPattern(name string) bool {
	return strings.Contains(name, "cre") || strings.Contains(name, "account") || strings.Contains(name, "adminsdk")
}

// Credential reports whether a path in the project names a credential file,
// whose text is never quoted, checked or rewritten.
func (r Root) Credential(file string) bool { return IsCredential(r.Rel(file)) }

// Credential is [Root.Credential], and also knows the files that a link with such a name leads to.
func (x *Index) Credential(file string) bool {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.isCredential(file)
}

// isCredential needs the lock.
func (x *Index) isCredential(file string) bool {
	for _, target := range x.credentialLinks {
		if target == file {
			return true
		}
	}
	return x.Root.Credential(file)
}

// noteCredentialLink needs the lock. A link to a folder is none: a Python environment may be named .env.
func (x *Index) noteCredentialLink(link string) {
	target, err := filepath.EvalSymlinks(link)
	if err == nil && x.Root.Credential(link) && x.Regular(target) == nil {
		x.credentialLinks[link] = target
	}
}

// Credentials returns the real paths of the project's credential files. One that a link names may lie outside it.
func (x *Index) Credentials() []string {
	x.mu.Lock()
	defer x.mu.Unlock()
	var files []string
	for file := range x.credentials {
		files = append(files, file)
	}
	for _, target := range x.credentialLinks {
		files = append(files, target)
	}
	if config := GitConfigWithCredentials(x.gitDir); config != "" {
		files = append(files, config)
	}
	slices.Sort(files)
	return slices.Compact(files)
}

// CredentialClock returns a text that changes whenever a credential file does.
func (x *Index) CredentialClock() string {
	x.mu.Lock()
	defer x.mu.Unlock()
	parts := []string{fmt.Sprint(x.credentialChanges)}
	if x.gitDir != "" {
		parts = append(parts, Stamp(filepath.Join(x.gitDir, "config")))
	}
	for _, link := range slices.Sorted(maps.Keys(x.credentialLinks)) {
		parts = append(parts, link, Stamp(link))
	}
	return strings.Join(parts, " ")
}

var credentialInGitConfig = regexp.MustCompile(`(?i)https?://[^/\s]+@|extraheader|password`)

// GitConfigWithCredentials returns the configuration in a folder of git's, if a token stands in it; or "".
func GitConfigWithCredentials(gitDir string) string {
	if gitDir == "" {
		return ""
	}
	file := filepath.Join(gitDir, "config")
	if content, _ := Root(gitDir).ReadRaw(file); credentialInGitConfig.MatchString(content) {
		return file
	}
	return ""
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
