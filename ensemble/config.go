package ensemble

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/zkcheck/zkcheck/ensemble/release"
)

// MaxServers bounds voters and observers together. Relays grow with its square.
const MaxServers = 15

// Config describes an ensemble.
type Config struct {
	Release            release.Spec
	Servers, Observers int
	// Settings are zoo.cfg entries that override the defaults.
	Settings map[string]string
	// OutDir receives servers/ID/zoo.cfg and servers/ID/server.log.
	OutDir string
	// Direct leaves the relays out, and with them every network fault. It gives benchmarks
	// their baseline.
	Direct bool
}

// defaultSettings make elections and start-up quick. None of them weakens durability.
var defaultSettings = map[string]string{
	"tickTime":          "200",
	"initLimit":         "25",
	"syncLimit":         "25",
	"maxSessionTimeout": "60000",
	"preAllocSize":      "1024",
	"maxClientCnxns":    "0",
}

// reservedSettings are those that a run must control, by prefix, each with the reason.
var reservedSettings = []struct {
	prefixes []string
	reason   string
}{
	{[]string{"server.", "peerType", "reconfigEnabled", "dynamicConfigFile", "observerMasterPort", "multiAddress."},
		"it would let servers reach each other around the relays"},
	{[]string{"clientPort", "secureClientPort", "quorumListenOnAllIPs", "admin.", "metricsProvider."},
		"zkcheck chooses what listens, and keeps it off the network"},
	{[]string{"dataDir", "dataLogDir", "oraclePath", "db.dir"}, "zkcheck keeps each server's files in a folder of its own"},
	{[]string{"sslQuorum", "portUnification", "quorum.auth."}, "the relays must be able to read Zab"},
	{[]string{"sessionRequireClientSASLAuth", "enforce.auth."}, "zkcheck's clients do not authenticate"},
	{[]string{"4lw.commands.whitelist"}, "zkcheck needs srvr to see each server's role"},
}

var settingKey = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.-]*$`)

// CheckSize reports whether an ensemble can have so many voters and observers.
func CheckSize(servers, observers int) error {
	switch {
	case servers < 3 || servers%2 == 0:
		return fmt.Errorf("an ensemble needs an odd number of servers from 3, not %d", servers)
	case observers < 0:
		return fmt.Errorf("the number of observers cannot be %d", observers)
	case servers > MaxServers || observers > MaxServers-servers:
		return fmt.Errorf("at most %d servers and observers in all are supported", MaxServers)
	}
	return nil
}

// CheckSetting reports whether users may give a zoo.cfg entry.
func CheckSetting(key string) error {
	if !settingKey.MatchString(key) {
		return fmt.Errorf("%q is not the name of a server setting", key)
	}
	for _, reserved := range reservedSettings {
		for _, prefix := range reserved.prefixes {
			if strings.HasPrefix(strings.ToLower(key), strings.ToLower(prefix)) {
				return fmt.Errorf("the setting %s cannot be changed: %s", key, reserved.reason)
			}
		}
	}
	return nil
}

// Check reports whether the ensemble can be started.
func (c Config) Check() error {
	for _, key := range slices.Sorted(maps.Keys(c.Settings)) {
		if err := CheckSetting(key); err != nil {
			return err
		}
	}
	return CheckSize(c.Servers, c.Observers)
}

// Timeouts is the longest that one failed attempt to form a quorum may rightly take: initLimit
// and syncLimit together.
func (c Config) Timeouts() time.Duration {
	setting := func(key string) time.Duration {
		value, _ := strconv.ParseInt(cmp.Or(c.Settings[key], defaultSettings[key]), 10, 32) // no server starts on a bad one
		return time.Duration(value)
	}
	return setting("tickTime") * (setting("initLimit") + setting("syncLimit")) * time.Millisecond
}

// peerAddress is where one server believes another to be.
type peerAddress struct {
	host             string
	quorum, election int
}

// zooCfg is the config of server id, which sees server i+1 at peers[i].
func (c Config) zooCfg(id int, layout Layout, peers []peerAddress) []byte {
	settings := maps.Clone(defaultSettings)
	maps.Copy(settings, c.Settings)
	maps.Copy(settings, map[string]string{
		"dataDir":                layout.Dir + "/" + dataDir,
		"clientPortAddress":      layout.Host,
		"clientPort":             strconv.Itoa(layout.Ports[ClientPort]),
		"admin.enableServer":     "false",
		"4lw.commands.whitelist": "srvr",
	})
	if id > c.Servers {
		settings["peerType"] = "observer"
	}
	for i, peer := range peers {
		line := fmt.Sprintf("%s:%d:%d", peer.host, peer.quorum, peer.election)
		if i >= c.Servers {
			line += ":observer"
		}
		settings["server."+strconv.Itoa(i+1)] = line
	}
	var text []byte
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		text = fmt.Appendf(text, "%s=%s\n", key, escapeProperty(settings[key]))
	}
	return text
}

// escapeProperty keeps a value one value in a Java properties file, which is read as Latin-1.
func escapeProperty(value string) string {
	var escaped strings.Builder
	for _, unit := range utf16.Encode([]rune(value)) {
		if unit < ' ' || unit > '~' || unit == '\\' {
			fmt.Fprintf(&escaped, `\u%04x`, unit)
		} else {
			escaped.WriteByte(byte(unit))
		}
	}
	return escaped.String()
}
