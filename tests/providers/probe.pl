# Does what a document's text says: as a command, as a long-lived command, or as a Gearman worker.
use strict;
use warnings;
use JSON::PP qw(decode_json encode_json);

my %codes = (warning => -2, error => -3, fatal => -4);

sub act {
    my ($text) = @_;
    if ($text =~ /^(?:hang|once) (.*)/ && !-e $1) {
        open my $mark, '>', $1;
        print $mark $$;
        close $mark;
        sleep 600;
    }
    select undef, undef, undef, $1 if $text =~ /^sleep (.*)/;
    kill 'KILL', $$ if $text eq 'crash';
    die "it went wrong\n" if $text eq 'die';
    return (-1, '', join ',', map { $ENV{$_} // 'unset' } qw(MINE OTHER_TOKEN)) if $text eq 'secrets';
    return (-1, '', "$$") if $text eq 'pid';
    return ($codes{$text}, ucfirst($text) . ":probe:asked first\n\tsecond\n", uc $text) if $codes{$text};
    return (-1, '', uc $text);
}

sub answer {
    my $job = decode_json(shift);
    return 'no JSON' if $job->{document} eq 'malformed';
    my ($status, $log, $output) = act($job->{document});
    return encode_json({status => $status, log => $log, document => $output});
}

my ($mode, @arguments) = @ARGV;
if ($mode eq 'document') {
    open my $in, '<:encoding(UTF-8)', $arguments[0] or die $!;
    my $text = do { local $/; <$in> };
    exit if $text eq 'malformed';
    my ($status, $log, $output) = act($text);
    print STDERR $log;
    open my $out, '>:encoding(UTF-8)', $arguments[1] or die $!;
    print $out $output;
} elsif ($mode eq 'lines') {
    $| = 1;
    print answer($_), "\n" while <STDIN>;
} else {
    require Gearman::Worker;
    my $worker = Gearman::Worker->new(job_servers => \@arguments);
    $worker->register_function(probe_v0_1 => sub { answer(shift->arg) });
    $worker->register_function(echo => sub { shift->arg });
    $worker->work while 1;
}
