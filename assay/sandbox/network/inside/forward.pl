# forward.pl ADDRESS:PORT...
# Carries connections to these loopback ports over descriptors 3 and 4. A frame is a connection's number, a
# length and that many bytes. A connection's first frame names its port, and an empty one ends it.
# The process that was started exits once the ports are open, and leaves a child to do the work.
use strict;
use Errno qw(EAGAIN);
use Socket qw(:DEFAULT IPPROTO_TCP TCP_NODELAY MSG_DONTWAIT);

my $MOST_UNDELIVERED = 256 << 20;
open(my $from_relay, '<&=', 3) && open(my $to_relay, '>&=', 4) or die "No channel to the relay: $!\n";
my (%listeners, %clients, %undelivered, %ended);
my ($received, $count) = ('', 0);

for my $address (@ARGV) {
    my ($host, $port) = split /:/, $address;
    socket(my $listener, PF_INET, SOCK_STREAM, 0);
    bind($listener, sockaddr_in($port, inet_aton($host))) && listen($listener, SOMAXCONN)
      or die "Cannot listen on $address: $!\n";
    $listeners{$address} = $listener;
}
exit if fork // die "Cannot start the forwarder: $!\n";
$SIG{PIPE} = 'IGNORE';

sub send_frame {
    my $frame = pack('N N/a*', @_);
    substr($frame, 0, syswrite($to_relay, $frame) // exit, '') while length $frame;
}

sub hang_up {
    my ($number) = @_;
    delete $_->{$number} for \%clients, \%undelivered, \%ended;
    send_frame($number, '');
}

sub receive_frames {
    sysread($from_relay, $received, 1 << 18, length $received) or exit;
    while (length $received >= 8) {
        my ($number, $length) = unpack('N N', $received);
        last if length $received < 8 + $length;
        my $frame = substr($received, 0, 8 + $length, '');
        next unless $clients{$number};
        $length ? ($undelivered{$number} .= substr($frame, 8)) : ($ended{$number} = 1);
    }
}

# Never waits, so that a client which stops reading holds up no other.
sub deliver {
    my ($number) = @_;
    while (length $undelivered{$number}) {
        my $sent = send($clients{$number}, substr($undelivered{$number}, 0, 1 << 18), MSG_DONTWAIT);
        return $! == EAGAIN || hang_up($number) unless defined $sent;
        substr($undelivered{$number}, 0, $sent, '');
    }
    hang_up($number) if $ended{$number};
}

while (1) {
    my ($readable, $writable, $waiting) = ('', '', 0);
    vec($readable, fileno $_, 1) = 1 for values %listeners, values %clients;
    for my $number (grep { length $undelivered{$_} } keys %clients) {
        vec($writable, fileno $clients{$number}, 1) = 1;
        $waiting += length $undelivered{$number};
    }
    vec($readable, 3, 1) = $waiting < $MOST_UNDELIVERED;
    next if select($readable, $writable, undef, undef) < 1;
    receive_frames() if vec($readable, 3, 1);
    for my $number (keys %clients) {
        if (vec($readable, fileno $clients{$number}, 1)) {
            sysread($clients{$number}, my $data, 1 << 16) or hang_up($number), next;
            send_frame($number, $data);
        }
        deliver($number);
    }
    for my $address (grep { vec($readable, fileno $listeners{$_}, 1) } keys %listeners) {
        accept(my $client, $listeners{$address}) or next;
        setsockopt($client, IPPROTO_TCP, TCP_NODELAY, 1);
        $clients{++$count} = $client;
        send_frame($count, $address);
    }
}
