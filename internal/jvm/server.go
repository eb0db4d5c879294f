package jvm

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// NoDNS makes a JVM resolve names from /etc/hosts alone. Servers look up their own name and their
// peers' addresses, which takes seconds where DNS does not answer.
const NoDNS = "-Djdk.net.hosts.file=/etc/hosts"

const (
	logbackFile = "logback.xml"
	log4jFile   = "log4j.properties"
	timeFormat  = "yyyy-MM-dd'T'HH:mm:ss.SSS'Z'"
)

// chattyLoggers write a line for every connection or four-letter command. Refused sessions are
// logged by ZooKeeperServer, which is not among them.
var chattyLoggers = []string{
	"org.apache.zookeeper.server.NIOServerCnxn",
	"org.apache.zookeeper.server.NIOServerCnxnFactory",
	"org.apache.zookeeper.server.NettyServerCnxn",
	"org.apache.zookeeper.server.command",
}

// Args are the launcher's arguments, up to the main class, for a JVM that starts fast and is small.
func Args(classpath []string) []string {
	return []string{
		"-Xms64m", "-Xmx1g", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData",
		"-Djava.net.preferIPv4Stack=true", "-cp", strings.Join(classpath, ":"),
	}
}

// ServerArgs are the launcher's arguments for a server, which must run in a folder that
// Prepare has readied. It logs to its standard output, whichever logger the release has.
func ServerArgs(classpath []string, config string) []string {
	args := append(Args(classpath),
		"-XX:+ExitOnOutOfMemoryError",
		"-Duser.timezone=UTC",
		"-Dzookeeper.admin.enableServer=false",
		"-Dzookeeper.jmx.log4j.disable=true",
		"-Dzookeeper.fastleader.minNotificationInterval=50",
		"-Dzookeeper.fastleader.maxNotificationInterval=500",
		"-Dlogback.configurationFile="+logbackFile,
		"-Dlog4j.configuration=file:"+log4jFile,
		"-Dorg.slf4j.simpleLogger.logFile=System.out",
		"-Dorg.slf4j.simpleLogger.showDateTime=true",
		"-Dorg.slf4j.simpleLogger.dateTimeFormat="+timeFormat,
		"-Dorg.slf4j.simpleLogger.showThreadName=false",
		"-Dorg.slf4j.simpleLogger.showShortLogName=true",
	)
	for _, logger := range chattyLoggers {
		args = append(args, "-Dorg.slf4j.simpleLogger.log."+logger+"=warn")
	}
	return append(args, "org.apache.zookeeper.server.quorum.QuorumPeerMain", config)
}

// writeLogConfig puts the settings of logback, and of log4j or reload4j, in a server's folder.
func writeLogConfig(dir string) error {
	var logbackLevels, log4jLevels strings.Builder
	for _, logger := range chattyLoggers {
		fmt.Fprintf(&logbackLevels, "  <logger name=%q level=\"WARN\"/>\n", logger)
		fmt.Fprintf(&log4jLevels, "log4j.logger.%s=WARN\n", logger)
	}
	logback := `<configuration>
  <appender name="out" class="ch.qos.logback.core.ConsoleAppender">
    <encoder><pattern>%d{` + timeFormat + `} %level %logger{0} - %msg%n</pattern></encoder>
  </appender>
` + logbackLevels.String() + `  <root level="INFO"><appender-ref ref="out"/></root>
</configuration>
`
	log4j := `log4j.rootLogger=INFO, out
log4j.appender.out=org.apache.log4j.ConsoleAppender
log4j.appender.out.layout=org.apache.log4j.PatternLayout
log4j.appender.out.layout.ConversionPattern=%d{` + timeFormat + `} %p %c{1} - %m%n
` + log4jLevels.String()
	return errors.Join(
		os.WriteFile(filepath.Join(dir, logbackFile), []byte(logback), 0o644),
		os.WriteFile(filepath.Join(dir, log4jFile), []byte(log4j), 0o644),
	)
}

// Prepare readies a server's folder for a start, and opens its log for appending.
func Prepare(dir, logPath string) (*os.File, error) {
	if err := errors.Join(os.MkdirAll(filepath.Dir(logPath), 0o755), writeLogConfig(dir)); err != nil {
		return nil, err
	}
	return os.OpenFile(logPath, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
}
