# session.pl terminal|pipes COMMAND...
# Runs the command, carries its streams over descriptors 3 and 4, and exits as it does. A frame is a letter,
# a length and that many bytes. The terminal is the sandbox's own, so nothing here ever holds the user's.
use strict;
use Fcntl qw(O_RDWR O_NOCTTY);
use POSIX qw(WNOHANG setsid);

my ($UNLOCK, $NUMBER, $CONTROL, $RESIZE) = (0x40045431, 0x80045430, 0x540E, 0x5414);    # Linux's requests
my $on_terminal = shift eq 'terminal';
open(my $from_host, '<&=', 3) && open(my $to_host, '>&=', 4) or die "No channel: $!\n";

sub write_all {
    my ($handle, $data) = @_;
    substr($data, 0, syswrite($handle, $data) // return, '') while length $data;
    return 1;
}

sub send_frame { write_all($to_host, pack('a N/a*', @_)) or exit 1 }

sub read_exactly {
    my $data = '';
    sysread($from_host, $data, $_[0] - length $data, length $data) or exit 1 while length $data < $_[0];
    return $data;
}

sub receive_frame {
    my ($kind, $length) = unpack('a N', read_exactly(5));
    return ($kind, read_exactly($length));
}

my ($input, %outputs, @theirs);
if ($on_terminal) {
    my ($unlocked, $number) = (pack('i', 0)) x 2;
    sysopen($input, '/dev/ptmx', O_RDWR | O_NOCTTY) && ioctl($input, $UNLOCK, $unlocked)
      && ioctl($input, $NUMBER, $number)
      && sysopen($theirs[0], '/dev/pts/' . unpack('i', $number), O_RDWR | O_NOCTTY)
      or die "The sandbox has no terminal to give: $!\n";
    ($outputs{o}, @theirs[1, 2]) = ($input, @theirs[0, 0]);
} else {
    pipe($theirs[0], $input) && pipe($outputs{o}, $theirs[1]) && pipe($outputs{e}, $theirs[2]) or die "$!\n";
}
send_frame('r', '');
if ($on_terminal) {
    my (undef, $size) = receive_frame();
    ioctl($input, $RESIZE, $size);
}

my $command = fork // die "$!\n";
unless ($command) {
    setsid();
    ioctl($theirs[0], $CONTROL, 0) if $on_terminal;
    POSIX::dup2(fileno $theirs[$_], $_) for 0 .. 2;
    POSIX::close($_) for 3, 4;
    exec @ARGV or die "$ARGV[0]: $!\n";
}
@theirs = () unless $on_terminal;    # a terminal that nothing holds fails every read

# A process for each direction, so that a command which does not read never holds up its own output.
unless (fork // die "$!\n") {
    $SIG{PIPE} = 'IGNORE';
    while (my ($kind, $data) = receive_frame()) {
        if ($kind eq 'w') { ioctl($input, $RESIZE, $data) }
        elsif (!length $data || !write_all($input, $data)) { POSIX::_exit(0) }
    }
}
close $input unless $on_terminal;

sub pass_on {
    my ($readable, $passed) = ('', 0);
    vec($readable, fileno $_, 1) = 1 for values %outputs;
    return 0 if select($readable, undef, undef, $_[0]) < 1;
    for my $kind (grep { vec($readable, fileno $outputs{$_}, 1) } keys %outputs) {
        sysread($outputs{$kind}, my $data, 1 << 16) or delete($outputs{$kind}), next;
        send_frame($kind, $data);
    }
    return 1;
}

pass_on(0.05) until waitpid($command, WNOHANG) == $command;
my $status = $? & 127 ? 128 + ($? & 127) : $? >> 8;
# What is left in the buffers. A process that the command left behind may never stop writing.
for (1 .. 64) { pass_on($on_terminal ? 0.05 : 0) or last }
send_frame('x', '');
exit $status;
