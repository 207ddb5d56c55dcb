#!/usr/bin/env perl
# A Gearman worker that counts lines. Start it with: perl line_count.pl 127.0.0.1:4730
use strict;
use warnings;
use Gearman::Worker;
use JSON::PP qw(decode_json encode_json);

sub count_lines {
    my $job   = decode_json(shift->arg);
    my $lines = () = $job->{document} =~ /^.*\S/mg;
    return encode_json({
        status      => $lines ? -1 : -2,
        log         => $lines ? "" : "Warning:content:empty $job->{entry} has no text",
        annotations => "<> <http://example.org/lines> $lines .",    # <> is the document.
    });
}

my $worker = Gearman::Worker->new(job_servers => [@ARGV ? @ARGV : "127.0.0.1:4730"]);
$worker->register_function(line_count_v0_1 => \&count_lines);
$worker->work while 1;
