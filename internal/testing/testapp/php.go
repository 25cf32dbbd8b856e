package testapp

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
)

const (
	wordPressCode  = "/usr/share/wordpress"
	phpMyAdminCode = "/usr/share/phpmyadmin"
)

// Site is a running PHP application and its database.
type Site struct {
	Server
	*Database
	Dir string // its own files
}

// WordPress starts Debian's WordPress, as freshly installed. [User] is an
// administrator, and signs in at /wp-login.php. It makes no request of its own.
func WordPress(t testing.TB) *Site {
	t.Helper()
	need(t, wordPressCode)
	s := &Site{Database: mariaDB(t, "blog"), Dir: tempDir(t)}
	linkAll(t, wordPressCode, s.Dir, "wp-config.php", "wp-content")
	linkAll(t, wordPressCode+"/wp-content", s.Dir+"/wp-content")
	write(t, s.Dir+"/prepend.php", fmt.Sprintf("<?php define('ABSPATH', '%s/');", s.Dir))
	s.Server = serve(t, "/readme.html", func(at Server) *exec.Cmd {
		write(t, s.Dir+"/wp-config.php", fmt.Sprintf(`<?php
			foreach (['DB_NAME' => 'blog', 'DB_USER' => 'root', 'DB_PASSWORD' => '', 'DB_HOST' => 'localhost:%s', 'DB_CHARSET' => 'utf8mb4',
				'WP_HOME' => '%s', 'WP_SITEURL' => '%[2]s', 'DISABLE_WP_CRON' => true, 'AUTOMATIC_UPDATER_DISABLED' => true] as $name => $value) define($name, $value);
			$GLOBALS['wp_filter']['pre_http_request'][10][] = ['function' => fn() => new WP_Error('offline', 'Offline.'), 'accepted_args' => 0];
			$GLOBALS['wp_filter']['pre_wp_mail'][10][] = ['function' => fn() => true, 'accepted_args' => 0];
			$table_prefix = 'wp_';
			require_once ABSPATH . 'wp-settings.php';`, s.socket, at.URL))
		return servePHP(t, s.Dir, at)
	})
	// WordPress hashes a password as its sign-in form delivers it: with slashes added.
	output(t, command(t, "php", "-r", `define('WP_INSTALLING', true); $_SERVER['HTTP_HOST'] = $argv[4];
		require "$argv[1]/prepend.php"; require ABSPATH . 'wp-load.php'; require ABSPATH . 'wp-admin/includes/upgrade.php';
		wp_install('Bakery', $argv[2], 'alice@example.test', false, '', wp_slash($argv[3]));
		update_option('show_avatars', 0);`, s.Dir, User, Password, s.Host))
	return s
}

// PHPMyAdmin starts Debian's phpMyAdmin over the empty database "shop", to
// which [User] signs in at /index.php.
func PHPMyAdmin(t testing.TB) *Site {
	t.Helper()
	need(t, phpMyAdminCode)
	s := &Site{Database: mariaDB(t, "shop"), Dir: tempDir(t)}
	linkAll(t, phpMyAdminCode, s.Dir, "libraries")
	linkAll(t, phpMyAdminCode+"/libraries", s.Dir+"/libraries", "vendor_config.php")
	for name, text := range map[string]string{
		"prepend.php": fmt.Sprintf("<?php define('ROOT_PATH', '%s/');", s.Dir),
		"libraries/vendor_config.php": fmt.Sprintf(`<?php return ['configFile' => ROOT_PATH . 'config.php', 'tempDir' => ROOT_PATH . 'cache/']
			+ require '%s/libraries/vendor_config.php';`, phpMyAdminCode),
		"config.php": fmt.Sprintf(`<?php $cfg['blowfish_secret'] = str_repeat('k', 32); $cfg['VersionCheck'] = false;
			$cfg['SendErrorReports'] = 'never'; $cfg['Servers'][1] = ['host' => 'localhost', 'socket' => '%s'];`, s.socket),
	} {
		write(t, filepath.Join(s.Dir, name), text)
	}
	s.Server = serve(t, "/index.php", func(at Server) *exec.Cmd { return servePHP(t, s.Dir, at) })
	return s
}

// servePHP serves dir, and runs its prepend.php before each script.
func servePHP(t testing.TB, dir string, at Server) *exec.Cmd {
	cmd := command(t, "php", "-d", "auto_prepend_file="+dir+"/prepend.php", "-d", "session.save_path="+tempDir(t),
		"-d", "opcache.enable_cli=1", "-S", at.Host, "-t", dir)
	cmd.Env = append(os.Environ(), "PHP_CLI_SERVER_WORKERS=3")
	return cmd
}

// linkAll fills the folder to with links to what from holds, so that a test can
// replace a few of an installed application's files.
func linkAll(t testing.TB, from, to string, except ...string) {
	t.Helper()
	entries, err := os.ReadDir(from)
	must(t, err)
	must(t, os.MkdirAll(to, 0o700))
	for _, entry := range entries {
		if name := entry.Name(); !slices.Contains(except, name) {
			must(t, os.Symlink(filepath.Join(from, name), filepath.Join(to, name)))
		}
	}
}
