package sqltest

// An engine says how to set up and run one kind of server in a folder.
type engine struct {
	scheme, driver, adminDatabase string
	installer, server             string
	// setup is written to the file "setup", which one of the two programs reads to make the login.
	setup       string
	installArgs func(dir string) []string
	serverArgs  func(dir, port string) []string
}

var engines = map[Kind]engine{
	Postgres: {
		scheme: "postgres", driver: "pgx", adminDatabase: "postgres", installer: "initdb", server: "postgres",
		setup: Password,
		installArgs: func(dir string) []string {
			return []string{"-D", dir + "/data", "-U", User, "--pwfile", dir + "/setup", "--auth", "md5", "--no-sync", "--no-locale", "-E", "UTF8"}
		},
		serverArgs: func(dir, port string) []string {
			// Shared memory is kept in the folder, so that kill -9 leaves none behind.
			return []string{
				"-D", dir + "/data", "-h", "127.0.0.1", "-p", port, "-k", "",
				"-c", "max_connections=300", "-c", "dynamic_shared_memory_type=mmap",
			}
		},
	},
	MariaDB: {
		scheme: "mysql", driver: "mysql", adminDatabase: "mysql", installer: "mariadb-install-db", server: "mariadbd",
		setup: "GRANT ALL ON *.* TO '" + User + "'@'127.0.0.1' IDENTIFIED BY '" + Password + "' WITH GRANT OPTION;\n",
		installArgs: func(dir string) []string {
			return []string{
				"--no-defaults", "--datadir=" + dir + "/data", "--tmpdir=" + dir, "--skip-test-db", "--skip-name-resolve",
				"--innodb-log-file-size=32M", "--debug-no-sync",
			}
		},
		serverArgs: func(dir, port string) []string {
			return []string{
				"--no-defaults", "--datadir=" + dir + "/data", "--tmpdir=" + dir, "--socket=" + dir + "/socket", "--init-file=" + dir + "/setup",
				"--bind-address=127.0.0.1", "--port=" + port, "--skip-name-resolve", "--innodb-log-file-size=32M", "--max-connections=300",
				"--character-set-server=utf8mb4",
			}
		},
	},
}
