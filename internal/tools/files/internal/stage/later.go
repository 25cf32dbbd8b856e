package stage

import (
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/belay-host/belay/internal/folder/hostpath"
	"github.com/belay-host/belay/internal/tools/files/internal/scope"
)

// Warning says what a change would do once applied, if that is more than its diff shows.
func (c Change) Warning() string {
	warning := c.runsLater()
	if c.Verb != "modify" || c.Before.Links < 2 || strings.Contains(c.Path, "/node_modules/") {
		return warning
	}
	// Its other names may lie outside the grant, in a backup or a package store.
	return strings.TrimPrefix(warning+", and is a hard link: the link breaks, and its other names keep the old content", ", and ")
}

func (c Change) runsLater() string {
	if c.After.Type == Absent || c.After.Type == Folder {
		return ""
	}
	if target := c.After.Target; c.After.Type == Link {
		if filepath.VolumeName(target) == "" && !strings.HasPrefix(filepath.ToSlash(target), "/") {
			target = filepath.Join(filepath.Dir(c.Path), target)
		}
		if !scope.Within(filepath.Clean(target), c.Folder) {
			return "is a link that leads out of the folder, to " + c.After.Target
		}
	}
	path := strings.ToLower(hostpath.InSandbox(c.Path))
	if strings.Contains(path, "/node_modules/") || strings.HasSuffix(path, ".sample") {
		return ""
	}
	for _, rule := range [][2]string{
		{"{.git/hooks,.git/**/hooks,.githooks,.husky}{,/*}", "is a git hook: git will run it"},
		{"{.git,.git/**/config,.git/**/config.worktree,.git/**/commondir,.gitconfig,.config/git/config,.gitmodules,.pre-commit-config.yaml,lefthook.yml}",
			"configures git, which can make git run programs"},
		{"{.bashrc,.bashrc.d/*,.bash_profile,.bash_login,.bash_logout,.bash_aliases,.profile,.zshrc,.zshenv,.zprofile,.zlogin,.cshrc,.xprofile,.xinitrc,.xsessionrc,.config/fish/**,.config/environment.d/*,profile.d/*,*profile.ps1}",
			"is a start-up file: your shell or session will run it"},
		{"{.config/autostart/*,systemd/{user,system}/**,cron.*/*,crontab,*.desktop,launch{agents,daemons}/*,programs/startup/*,*.{lnk,scf},autorun.inf}", "can start a program by itself"},
		{"{.local/bin/*,.cargo/bin/*,go/bin/*}", "is on the PATH, where it can stand in for a command"},
		{"{.vscode/{tasks,settings,launch,mcp}.json,.idea/{workspace.xml,runconfigurations/*},.devcontainer/**,.vimrc,.exrc,.nvim.lua,.config/nvim/**,.emacs,.emacs.d/**,.dir-locals.el}",
			"configures an editor, which can make it run programs"},
		{"{.mcp.json,.cursor/{mcp,hooks}.json,.claude/**,.codex/*,.gemini/*,agents.md,claude.md}", "configures or instructs AI agents"},
		{"{.github/{workflows,actions}/**,.gitea/workflows/*,.gitlab-ci.yml,.circleci/*,jenkinsfile}", "will run in CI"},
		{"{makefile,gnumakefile,justfile,package.json,.npmrc,setup.py,conftest.py,build.rs,.cargo/config.toml,gradlew,mise.toml,sitecustomize.py,site-packages/*.pth}",
			"can run code when the project is built or installed"},
	} {
		if doublestar.MatchUnvalidated("/**/"+rule[0], path) {
			return rule[1]
		}
	}
	if c.Before.Type == File && c.After.Mode&^c.Before.Mode&0o111 != 0 {
		return "becomes executable"
	}
	return ""
}
