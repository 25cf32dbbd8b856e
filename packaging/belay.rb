class Belay < Formula
  desc "Lets any AI agent use a computer while a person holds the rope"
  homepage "https://github.com/belay-host/belay"
  version "@VERSION@"
  if Hardware::CPU.arm?
    url "https://github.com/belay-host/belay/releases/download/v@VERSION@/belay_@VERSION@_darwin_arm64.tar.gz"
    sha256 "@darwin/arm64@"
  else
    url "https://github.com/belay-host/belay/releases/download/v@VERSION@/belay_@VERSION@_darwin_amd64.tar.gz"
    sha256 "@darwin/amd64@"
  end
  license "Apache-2.0"

  depends_on "lima"
  depends_on macos: :ventura

  def install
    libexec.install "belay", "belay-model", "belay-kubernetes", "linux"
    bin.install_symlink libexec/"belay", libexec/"belay-kubernetes"
    doc.install Dir["docs/*"]
    generate_completions_from_executable(bin/"belay", "completion")
  end

  def caveats
    "Run `belay demo`. It offers to set up the virtual machine that the sandboxes run in."
  end

  test do
    assert_match version.to_s, shell_output("#{bin}/belay --version")
  end
end
