package testenv

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
)

// Nginx is a running nginx, with the modules headers-more and brotli.
type Nginx struct {
	*Process
	dir string
}

// One process, so that it dies with the test. The user matters only for the owner of the temporary
// folders: a user namespace knows none but root.
const nginxMain = `daemon off;
master_process off;
user root root;
pid nginx.pid;
load_module %[1]s/ngx_http_headers_more_filter_module.so;
load_module %[1]s/ngx_http_brotli_filter_module.so;
events { worker_connections 1024; }
http {
client_body_temp_path body;
proxy_temp_path proxy;
fastcgi_temp_path fastcgi;
scgi_temp_path scgi;
uwsgi_temp_path uwsgi;
%[2]s
}
`

// StartNginx runs nginx with the given contents of its http block, and returns once it listens on
// address. The block must have an access_log directive, and relative paths are in a folder of its own.
func StartNginx(t TB, address, http string) *Nginx {
	t.Helper()
	program, err := filepath.EvalSymlinks(Program(t, "nginx"))
	Must(t, err)
	// Debian's layout, whether the packages are installed or only unpacked.
	modules := filepath.Join(filepath.Dir(program), "..", "lib", "nginx", "modules")
	n := &Nginx{dir: Dir(t)}
	config := WriteFile(t, n.dir, "nginx.conf", fmt.Appendf(nil, nginxMain, modules, http))
	n.Process = StartCommand(t, "nginx", exec.Command(program, "-p", n.dir, "-c", config, "-e", "stderr"))
	n.Await(func() error {
		conn, err := net.Dial("tcp", address)
		if err != nil {
			return err
		}
		return conn.Close()
	})
	return n
}

// AccessLog is what nginx has written to the file access.log. A line follows its answer, so poll.
func (n *Nginx) AccessLog(t TB) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(n.dir, "access.log"))
	Must(t, err)
	return string(data)
}
