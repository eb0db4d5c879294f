package ensemble

import (
	"strings"
	"testing"

	"github.com/zkcheck/zkcheck/history"
)

func TestSettingsCannotAddLinesToTheConfig(t *testing.T) {
	config := Config{Servers: 3, Settings: map[string]string{"snapCount": "1\nserver.9=elsewhere:1:2\\", "tickTime": "50"}}
	text := string(config.zooCfg(1, Layout{Dir: "/données"}, nil))
	for _, want := range []string{`snapCount=1\u000aserver.9=elsewhere:1:2\u005c` + "\n", "tickTime=50\n", `dataDir=/donn\u00e9es/data`} {
		if !strings.Contains(text, want) {
			t.Errorf("the config lacks %q:\n%s", want, text)
		}
	}
}

func TestCheckSetting(t *testing.T) {
	for key, allowed := range map[string]bool{
		"snapCount": true, "localSessionsEnabled": true, "digest.enabled": true,
		"server.4": false, "ClientPortAddress": false, "admin.enableServer": false, "dataLogDir": false, "a b": false, "": false,
	} {
		if err := CheckSetting(key); (err == nil) != allowed {
			t.Errorf("%q: %v", key, err)
		}
	}
}

func TestReleasesThatAdoptTheLeadersViewAreRefused(t *testing.T) {
	for version, allowed := range map[string]bool{"3.4.13-6": true, "3.5.8-abc": false, "3.5.9": true, "3.6.1": false, "3.6.2": true, "3.10.0": true} {
		if err := checkKeepsOwnView(version); (err == nil) != allowed {
			t.Errorf("%s: %v", version, err)
		}
	}
}

func TestParseStatus(t *testing.T) {
	for reply, want := range map[string]Status{
		"": {Role: history.Looking},
		"This ZooKeeper instance is not currently serving requests\n":                     {Role: history.Looking},
		"Zookeeper version: 3.9.5-abc, built on today\nZxid: 0x20000000a\nMode: leader\n": {history.Leader, 0x20000000a, "3.9.5-abc"},
	} {
		if got := parseStatus(reply); got != want {
			t.Errorf("%q: got %+v, want %+v", reply, got, want)
		}
	}
}
