package properties

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
)

// reference matches ${provider:name} and ${provider:path:name}.
var reference = regexp.MustCompile(`\$\{([^}:]+):(?:([^}]*):)?([^}:]*)\}`)

// usualProviders need not be declared.
var usualProviders = map[string]string{
	"env": "EnvVarConfigProvider", "file": "FileConfigProvider", "dir": "DirectoryConfigProvider", "directory": "DirectoryConfigProvider",
}

// Resolve replaces references to Kafka's config providers, in the properties that
// reprise reads. As in Java, what names no provider is left as it is.
func (s Set) Resolve(getenv func(string) string) error {
	for _, key := range sortedKeys(s) {
		if !Known(key) {
			continue
		}
		var failure error
		entry := s[key]
		entry.Value = reference.ReplaceAllStringFunc(entry.Value, func(text string) string {
			parts := reference.FindStringSubmatch(text)
			class := usualProviders[parts[1]]
			if declared, ok := s["config.providers."+parts[1]+".class"]; ok {
				class = declared.Value[strings.LastIndex(declared.Value, ".")+1:]
			}
			if class == "" {
				return text
			}
			value, err := provide(class, parts[2], parts[3], getenv)
			if err != nil {
				failure = err
			}
			return value
		})
		if failure != nil {
			return s.Locate(Refusef(key, "%w", failure))
		}
		s[key] = entry
	}
	return nil
}

func provide(class, path, name string, getenv func(string) string) (string, error) {
	switch class {
	case "EnvVarConfigProvider":
		if value := getenv(name); value != "" {
			return value, nil
		}
		return "", fmt.Errorf("the variable %s is not set", name)
	case "FileConfigProvider":
		if path == "" {
			return "", fmt.Errorf("a reference to %s needs a key too: ${file:PATH:KEY}", name)
		}
		file, err := Load(path)
		if _, ok := file[name]; err == nil && !ok {
			err = fmt.Errorf("%s has no property %s", path, name)
		}
		return file[name].Value, err
	case "DirectoryConfigProvider":
		data, err := ReadFile(filepath.Join(path, name))
		return strings.TrimRight(string(data), "\r\n"), err
	default:
		return "", fmt.Errorf("reprise cannot run the config provider %s; use ${env:NAME}, ${file:PATH:KEY} or ${dir:PATH:FILE}", class)
	}
}
