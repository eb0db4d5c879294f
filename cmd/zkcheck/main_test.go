package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/zkcheck/zkcheck/ensemble/ensembletest"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"zkcheck": main})
}

// TestScripts runs testdata/*.txtar. Besides testscript's commands they have:
//
//	exits CODE PROGRAM ARGS...   run a program, which must end with exactly that code
//	need BACKEND RELEASE         skip unless such servers can be started
func TestScripts(t *testing.T) {
	cache := os.Getenv("ZKCHECK_CACHE")
	if userCache, err := os.UserCacheDir(); cache == "" && err == nil {
		cache = filepath.Join(userCache, "zkcheck")
	}
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata",
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("ZKCHECK_CACHE", cache)
			for _, name := range []string{"JAVA_HOME", "DOCKER_HOST"} {
				if value, set := os.LookupEnv(name); set {
					env.Setenv(name, value)
				}
			}
			env.Values[testing.TB(nil)] = env.T()
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exits,
			"need": func(ts *testscript.TestScript, _ bool, args []string) {
				ensembletest.Need(ts.Value(testing.TB(nil)).(testing.TB), args[0], args[1])
			},
		},
	})
}

func exits(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}
