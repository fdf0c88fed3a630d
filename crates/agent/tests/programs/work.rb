# Three quarters of its time under one method, and a quarter under another, which calls through C. It runs on a second
# thread, for the milliseconds of CPU that its argument gives.
class Work
  def self.burn
    value, count = 0, rand(15_000)
    value = (value * 31 + (count += 1)) & 0xffff while count < 20_000
    value
  end

  def three_quarters
    Work.burn
    Work.burn
    Work.burn
  end

  def one_quarter
    [1].sort_by { Work.burn }
  end

  def run(seconds)
    while Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID) < seconds
      three_quarters
      one_quarter
    end
  end
end

Thread.new { Work.new.run(ARGV[0].to_i / 1000.0) }.join
